// What every report shares. `data` is what the caller gave to render_pdf.
#let data = json(bytes(sys.inputs.data))
#let shared = json(bytes(sys.inputs.shared))

#let ink = rgb("#1c2430")
#let quiet = rgb("#586273")
#let hairline = 0.4pt + rgb("#c5cbd4")
#let tones = (
  ok: (rgb("#1d6b45"), rgb("#ebf6ef")),
  warn: (rgb("#8a5200"), rgb("#fff4dc")),
  bad: (rgb("#a3211b"), rgb("#fdecea")),
  info: (rgb("#1f4e79"), rgb("#edf3f9")),
)

// One of stroma, normal, G3, G4, G5, suspicious and "not assessed".
#let colour(name) = rgb(shared.colours.at(name))
#let swatch(name) = box(
  width: 0.7em, height: 0.7em, radius: 1pt, fill: colour(name), stroke: 0.3pt + quiet,
)

// A number with a fixed count of decimals, or a dash for none.
#let fixed(value, digits: 1, unit: "") = if value == none { "–" } else {
  let whole = str(int(calc.round(calc.abs(value) * calc.pow(10, digits))))
  let padded = "0" * calc.max(digits + 1 - whole.len(), 0) + whole
  let point = padded.len() - digits
  let sign = if value < 0 and whole != "0" { "−" } else { "" }
  sign + padded.slice(0, point) + (if digits > 0 { "." + padded.slice(point) }) + unit
}
#let percent(value, digits: 1) = fixed(value, digits: digits, unit: "%")
// An ISO 8601 time in UTC, to the minute.
#let when(iso) = iso.slice(0, 10) + " " + iso.slice(11, 16) + " UTC"
#let capital(words) = upper(words.first()) + words.slice(words.first().len())

// Lets a long name with no spaces wrap, and leaves its text as it is.
#let wrappable(name) = {
  show regex("[!-~]{24,}"): run => run.text.clusters().map(box).join()
  name
}

#let caption(body) = text(size: 0.85em, fill: quiet, body)
#let section(title) = block(
  width: 100%, above: 1.3em, below: 0.55em, sticky: true,
  text(size: 0.8em, weight: "bold", tracking: 0.06em, fill: quiet, upper(title)),
)

#let banner(tone, title, body) = {
  let (dark, light) = tones.at(tone)
  block(width: 100%, fill: light, stroke: (left: 3pt + dark), inset: (x: 9pt, y: 7pt), {
    text(weight: "bold", size: 1.25em, fill: dark, title)
    if body != none { block(above: 0.6em, body) }
  })
}

// Pairs of a name and a value.
#let facts(..pairs) = table(
  columns: (auto, 1fr),
  align: (left, right),
  stroke: (_, row) => (top: hairline),
  inset: (x: 0pt, y: 3.2pt),
  ..pairs.pos().map(((name, value)) => (pad(right: 8pt, text(fill: quiet, name)), value)).flatten(),
)

// A table with a header. The first `words` columns hold text, the others figures.
#let listing(header, rows, words: 1, columns: auto) = table(
  columns: if columns == auto { (1fr,) * header.len() } else { columns },
  align: (column, _) => if column < words { left } else { right },
  stroke: (_, row) => (top: hairline),
  inset: (column, _) => (left: if column == 0 { 0pt } else { 6pt }, right: 0pt, y: 3.2pt),
  table.header(..header.map(title => text(fill: quiet, title))),
  ..rows.flatten(),
)

// A core's score, length, tumour length and involvement, for a listing.
#let core-cells(core) = (
  if core.score == none [not assessed] else if core.grade_group == 0 and core.suspicious [
    suspicious
  ] else { core.score },
  fixed(core.length_mm, unit: " mm"),
  fixed(core.tumour_mm, unit: " mm"),
  percent(core.involvement_percent, digits: 0),
)

// The percentages that a pathologist gave with a sign-off, or none.
#let estimate(verdict) = {
  (tumour_percent: "tumour", pattern4_percent: "pattern 4", pattern5_percent: "pattern 5")
    .pairs()
    .filter(((key, _)) => verdict.at(key, default: none) != none)
    .map(((key, name)) => percent(verdict.at(key)) + " " + name)
    .join(", ")
}

// Use as `#show: report.with(title: "Case report", subject: name)`.
#let report(title: "", subject: "", aside: none, synthetic: false, body) = {
  set document(title: title + ": " + subject)
  set text(font: "Libertinus Serif", size: 10pt, fill: ink, number-width: "tabular")
  // A file name must come out as it was typed.
  set text(ligatures: false, hyphenate: false)
  set par(leading: 0.5em, spacing: 0.8em)
  set page(paper: "a4", margin: (x: 16mm, top: 15mm, bottom: 19mm), footer: context {
    set text(size: 8.5pt)
    line(length: 100%, stroke: hairline)
    v(-2pt)
    strong(shared.notice)
    h(1fr)
    if synthetic { text(fill: tones.bad.first(), weight: "bold")[Synthetic data#h(1em)] }
    caption(counter(page).display("1 / 1", both: true))
  })
  block(width: 100%, stroke: (bottom: 1pt + ink), inset: (bottom: 7pt), below: 1em, grid(
    columns: (1fr, auto),
    column-gutter: 1em,
    align: (left + bottom, right + bottom),
    {
      text(size: 8.5pt, weight: "bold", tracking: 0.08em, fill: quiet, upper("Scanroom · " + title))
      let size = if subject.clusters().len() > 60 { 10pt } else { 16pt }
      block(above: 7pt, text(size: size, weight: "bold", wrappable(subject)))
    },
    text(size: 9pt, fill: quiet, aside),
  ))
  if synthetic { banner("bad", "Synthetic: generated images, not a patient's tissue", none) }
  body
}
