// One slide on one page. The picture takes whatever height the text leaves.
#import "/style.typ": *

#let (slide, qc, grade, provenance, sign_off) = (
  "slide", "qc", "grade", "provenance", "sign_off",
).map(key => data.at(key))
#let patterns = ("3", "4", "5")
#let comment = if sign_off == none { "" } else { sign_off.at("comment", default: "") }
// Nothing that a person wrote, and no reason, is ever cut. The print gets smaller instead.
#let crowded = {
  let reasons = qc.reasons + if grade == none { () } else { grade.needs_review }
  reasons.len() + (comment.len() + slide.name.len()) / 130 > 8
}
#let (listed-foci, listed-cores) = if crowded { (3, 3) } else { (5, 6) }
#let biopsy = slide.specimen == "biopsy"

#show: report.with(
  title: "Slide report",
  subject: slide.name,
  synthetic: slide.synthetic,
  aside: [Prostate #slide.specimen \ #when(provenance.created)],
)
#set text(size: if crowded { 8pt } else { 9.5pt })

#let score-words(verdict) = {
  let minor = verdict.at("minor_pattern", default: none)
  if verdict.score == "ungradable" [Ungradable] else if verdict.grade_group == 0 [Benign] else {
    let (first, second) = verdict.score.split("+").map(int)
    [Gleason #verdict.score = #(first + second)]
    if minor != none [, minor #minor]
  }
}
#let group-words(verdict) = if verdict.grade_group not in (0, none) [
  Grade Group #verdict.grade_group
]

#let model-words = if grade == none [Not graded] else if grade.grade_group > 0 {
  score-words(grade)
} else if grade.foci.len() > 0 [Suspicious foci] else if grade.needs_review.len() > 0 [
  No tumour found
] else [Benign]

#let headline(label, main, second) = {
  caption(label)
  block(above: 7pt, below: 0pt, {
    text(size: if sign_off == none { 21pt } else { 17pt }, weight: "bold", main)
    if second != none { h(0.9em) + box(text(size: 13pt, second)) }
  })
}

// What must be read before the score.
#if grade == none {
  banner("bad", "Not graded", data.not_graded)
} else if grade.needs_review.len() > 0 {
  let title = if sign_off == none { "Needs review" } else { "The model asked for review" }
  banner("warn", title, list(..grade.needs_review))
}

#if grade != none or sign_off != none {
  let doubted = grade != none and grade.needs_review.len() > 0
  let by-model = headline(
    if sign_off != none [Model] else if doubted [Provisional, from the model] else [
      From the model, not signed off
    ],
    model-words,
    if grade != none { group-words(grade) },
  )
  block(above: 1.3em, below: 1.1em, if sign_off == none { by-model } else {
    grid(
      columns: (1fr, 1fr),
      column-gutter: 9mm,
      headline(
        [Signed off by #wrappable(sign_off.by), #when(sign_off.at)],
        score-words(sign_off),
        group-words(sign_off),
      ),
      by-model,
    )
  })
}

#if sign_off != none {
  if estimate(sign_off) != none { par[Pathologist's estimate: #estimate(sign_off).] }
  if comment != "" { par(wrappable(comment.split(regex("\s+")).join(" "))) }
}

#let picture(room) = {
  let (left-um, top-um, width-um, height-um) = data.thumbnail.box_um
  let fit(across, down) = calc.min(room.width / across, room.height / down)
  let turned = fit(height-um, width-um) > 1.25 * fit(width-um, height-um)
  let (across, down) = if turned { (height-um, width-um) } else { (width-um, height-um) }
  // A long core leaves room to show it unmarked as well.
  let twice = fit(across, 2.1 * down) > 0.8 * fit(across, down)
  let per-um = fit(across, if twice { 2.1 * down } else { down })
  let size = (width: width-um * per-um, height: height-um * per-um)
  let turn(body) = if turned { rotate(-90deg, reflow: true, body) } else { body }
  let marked = box(..size, {
    image("thumbnail.jpg", ..size, fit: "stretch")
    let foci = if grade == none { () } else { grade.foci }
    for (index, focus) in foci.slice(0, calc.min(foci.len(), listed-foci)).enumerate() {
      let (x, y) = focus.point_um
      let tag = circle(radius: 4.6pt, fill: white, stroke: 0.6pt + ink, inset: 0pt, align(
        center + horizon,
        rotate(if turned { 90deg } else { 0deg }, text(7.5pt, weight: "bold", str(index + 1))),
      ))
      // Beside the focus, so that the number does not hide a small one.
      let (dx, dy) = ((x - left-um) * per-um, (y - top-um) * per-um)
      place(top + left, dx: dx, dy: dy, line(end: (8pt, -8pt), stroke: 0.6pt + ink))
      place(top + left, dx: dx + 5pt, dy: dy - 14pt, tag)
    }
  })
  let lengths = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000)
  let bar-um = lengths.filter(um => um * per-um <= 32mm).at(-1, default: 10)
  let panels = if twice { (image("tissue.jpg", ..size, fit: "stretch"), marked) } else { (marked,) }
  let stacked = stack(spacing: 0.1 * down * per-um, ..panels.map(turn))
  box(width: 100%, height: 100%, align(center + horizon, stacked))
  place(bottom + right, dy: 12pt, caption({
    if twice [Shown twice. ]
    if turned [Turned 90°. ]
    box(line(length: bar-um * per-um, stroke: 1.5pt + ink), baseline: -2pt)
    if bar-um < 1000 [ #bar-um µm] else [ #(bar-um / 1000) mm]
  }))
}

#block(height: 1fr, width: 100%, above: 1.3em, below: 6pt, layout(picture))
#caption({
  if grade != none {
    for pattern in patterns [#swatch("G" + pattern) Pattern #pattern#h(1em)]
    [#swatch("suspicious") Suspicious#h(1em)]
  }
  [#swatch("not assessed") #if grade == none [Unusable] else [Not assessed]]
})

#let tumour() = {
  section(if sign_off == none [Tumour] else [Tumour, by the model])
  let row(pattern) = {
    let share = grade.pattern_percent.at(pattern)
    let bar = box(width: 26mm, height: 5pt, fill: luma(236), align(left, rect(
      width: share * 1%, height: 100%, fill: colour("G" + pattern), stroke: none,
    )))
    ([Pattern #pattern, of tumour], [#bar#box(width: 12mm, align(right, percent(share)))])
  }
  let found = if sign_off == none { grade.findings } else {
    grade.findings + sign_off.at("findings", default: (:))
  }
  facts(
    ([Tumour, of assessed tissue], strong(percent(grade.tumour_percent))),
    ..patterns.map(row),
    ([Model's mean confidence], percent(100 * grade.confidence, digits: 0)),
    ..found.pairs().map(((name, state)) => (
      capital(name),
      if state == "not assessed" { state } else [#strong(state), by the pathologist],
    )),
  )
}

#let quality() = {
  section[Quality]
  let tone = ("pass": "ok", "review": "warn", "rescan": "bad").at(qc.verdict)
  let rows = (
    ([Verdict], text(weight: "bold", fill: tones.at(tone).first(), capital(qc.verdict))),
    ([Tissue], fixed(qc.tissue_mm2, digits: 2, unit: " mm²")),
    ([Usable], percent(qc.usable_percent)),
  )
  if grade != none {
    rows.push(([Not assessed], fixed(grade.not_assessed_mm2, digits: 2, unit: " mm²")))
  }
  facts(..rows)
  if qc.reasons.len() > 0 { block(above: 0.5em, caption(qc.reasons.join(" "))) }
}

#let cores() = if biopsy {
  let counted = grade.cores.filter(core => core.section_of == none)
  section(if counted.len() == 0 [Cores] else [Cores: #grade.positive_cores of #grade.core_count positive])
  let shown = counted.sorted(key: core => -core.tumour_mm).slice(0, calc.min(counted.len(), listed-cores))
  if shown.len() > 0 {
    listing(
      ([Core], [Score], [Length], [Tumour], [Involved]),
      words: 2,
      columns: (auto, 1fr, 1fr, 1fr, 1fr),
      shown.sorted(key: core => core.number).map(core => (str(core.number), ..core-cells(core))),
    )
  }
  block(above: 0.5em, caption({
    if counted.len() > shown.len() [#(counted.len() - shown.len()) more are in result.json. ]
    grade.cores_note
  }))
}

#let foci() = if grade.foci.len() > 0 {
  let shown = grade.foci.slice(0, calc.min(grade.foci.len(), listed-foci))
  section[Look first: #shown.len() of #grade.focus_count foci]
  listing(
    ([], [Pattern], [Area], [Confidence]),
    words: 2,
    columns: (auto, 1.3fr, 1fr, 1fr),
    shown.enumerate().map(((index, focus)) => (
      str(index + 1),
      if focus.suspicious [#swatch("suspicious") possibly #focus.pattern] else [
        #swatch("G" + str(focus.pattern)) #focus.pattern
      ],
      fixed(calc.max(focus.area_mm2, 0.001), digits: 3, unit: " mm²"),
      percent(100 * focus.confidence, digits: 0),
    )),
  )
}

#block(above: 1.4em, grid(
  columns: (1fr, 1fr),
  column-gutter: 9mm,
  ..if grade == none { (quality(),) } else { (tumour() + cores(), quality() + foci()) },
))

#section[Provenance]
#caption({
  let model = provenance.model
  if model != none [
    Model #wrappable(model.name) (SHA-256 #model.sha256.slice(0, 12)), run by
    #(onnx: "ONNX Runtime", keras: "Keras").at(model.runner) on the #upper(model.device).
    Its licence: #model.licence.
  ]
  if grade != none {
    let rules = if biopsy { "ISUP 2019 biopsy" } else { upper(grade.rule_set) + " 2019 prostatectomy" }
    let floors = patterns.map(pattern => {
      let floor = grade.floors.at(pattern)
      [pattern #pattern, #floor.area_mm2 mm² at #percent(100 * floor.confidence, digits: 0)]
    })
    [Scored by the #rules rules. Connected area and confidence needed to enter the score: #floors.join("; "). ]
  }
  if grade != none and grade.migration != none {
    let shares(moment) = grade.migration.at(moment).values().map(fixed.with(digits: 2)).join(", ")
    [Colours were mapped to the model's: R, G, B histogram intersection #shares("before") before, #shares("after") after. ]
  }
  [Scan: #slide.format, #slide.width_px × #slide.height_px px at #fixed(slide.mpp, digits: 3) µm/px]
  if slide.mpp_source != "file" [ (entered, not read from the file)]
  if slide.scanner != "" [, scanner #wrappable(slide.scanner)]
  [. Scanroom #provenance.scanroom.]
})
