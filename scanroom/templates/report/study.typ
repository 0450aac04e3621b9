// A reader study: results first, then all that a referee needs to judge them.
#import "/style.typ": *

#show: report.with(
  title: "Reader study",
  subject: data.title,
  aside: [Started #when(data.started) \ Reported #when(data.made)],
  synthetic: data.synthetic or data.simulated != none,
)

#let blue = tones.info.first()

// The second line of a cell is its denominator.
#let cell(words) = {
  let (figure, ..rest) = words.split("\n")
  figure
  for line in rest { linebreak(); caption(line) }
}

#let tabulate(found) = {
  section(found.title)
  set text(size: if found.header.len() > 9 { 7pt } else { 9pt })
  let first = if found.header.first() == "" { 1.25fr } else { auto }
  listing(
    found.header,
    found.rows.map(row => row.map(cell)),
    columns: (first, ..(1fr,) * (found.header.len() - 1)),
  )
  if found.note != "" { caption(found.note) }
}

#let bars(chart) = block(breakable: false, {
  let known = (chart.values, chart.intervals, 0, chart.high).flatten().filter(v => v != none)
  let (low, high) = (calc.min(..known), calc.max(..known))
  let x(value) = (value - low) / (high - low) * 100%
  let number = fixed.with(digits: chart.digits)
  section(chart.title)
  set text(size: 9pt)
  grid(
    columns: (auto, 1fr, auto),
    gutter: 6pt,
    align: horizon,
    ..for (label, value, (from, to)) in chart.labels.zip(chart.values, chart.intervals) {
      let bar = box(width: 100%, height: 9pt, {
        let start = x(calc.min(value, 0))
        let width = x(calc.max(value, 0)) - start
        place(top, dx: start, rect(width: width, height: 9pt, fill: blue.lighten(55%)))
        if from != none { place(top, dx: x(from), dy: 4.5pt, line(length: x(to) - x(from))) }
      })
      let interval = if from != none { caption[ (#number(from) to #number(to))] }
      (label, bar, number(value) + interval)
    },
  )
})

#let heatmap(chart) = block(breakable: false, above: 1.6em, {
  let size = chart.labels.len()
  section(chart.title)
  set text(size: calc.min(8pt, 150pt / size))
  let square(value) = {
    let depth = if value == none { 0 } else {
      calc.clamp((value - chart.low) / (chart.high - chart.low), 0, 1)
    }
    grid.cell(
      fill: blue.lighten(96% - 96% * depth),
      text(fill: if depth > 0.6 { white } else { ink }, fixed(value, digits: chart.digits)),
    )
  }
  grid(
    columns: (auto, ..(1fr,) * size),
    gutter: 1pt,
    inset: (x: 0.15em, y: 0.4em),
    align: center + horizon,
    [], ..chart.labels.map(label => text(fill: quiet, label)),
    ..for (label, row) in chart.labels.zip(chart.values) {
      (text(fill: quiet, label), ..row.map(square))
    },
  )
  text(size: 9pt, caption(chart.note))
})

#let two-up(parts) = block(above: 1.6em, grid(columns: (1fr, 1fr), gutter: 1.5em, ..parts))

#let entries(found) = if found.len() == 0 [None.] else {
  set text(size: 9pt)
  listing(
    ("When", "What", "Reason"),
    found.map(((at, what, reason, _)) => (when(at), what, wrappable(reason))),
    words: 3,
    columns: (auto, 3fr, 2fr),
  )
}

#if data.simulated != none { banner("bad", data.simulated, none) }
#if data.interim { banner("warn", "Interim: the study is still running", none) }

#two-up(data.overview.map(bars))
#for found in data.tables { block(breakable: false, above: 1.6em, tabulate(found)) }

#section("Deviations from the protocol")
#entries(data.log.filter(entry => entry.last()))

#section("Protocol")
#for (heading, words) in data.protocol [*#heading.* #wrappable(words) #parbreak()]
*Statistics.* #data.methods

#caption[SHA-256 of the frozen protocol: #data.fingerprint]

#two-up(data.confusions.map(chart => heatmap((..chart, title: "Confusion: " + chart.title))))
#for chart in data.agreements { heatmap(chart) }
#for found in data.details { tabulate(found) }

#section("Amendments, adjudications and other entries in the log")
#entries(data.log.filter(entry => not entry.last()))
