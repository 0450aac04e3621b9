// A case: its grade, what to know before relying on it, and every slide and core.
#import "/style.typ": *

#show: report.with(
  title: "Case report",
  subject: data.name,
  synthetic: data.synthetic,
  aside: [#data.signed_off of #(data.slides + data.awaited) slides signed off \ #when(data.created)],
)
#set text(size: 9.5pt)

#let grade-of(slide) = if slide.result != none and slide.state == "done" { slide.result.grade }
#let score(verdict) = if verdict.grade_group in (0, none) { capital(verdict.score) } else {
  verdict.score
  if verdict.minor_pattern != none [, minor #verdict.minor_pattern]
  [, Grade Group #verdict.grade_group]
}
#let by-model(slide) = {
  let grade = grade-of(slide)
  if grade == none [Not graded] else if grade.grade_group == 0 and slide.needs_review [
    No tumour found
  ] else { score(grade) }
}

#if data.notes.len() > 0 {
  let incomplete = data.graded < data.slides or data.awaited > 0
  let title = if incomplete { "Incomplete" } else { "Read first" }
  banner(if incomplete { "bad" } else { "warn" }, title, list(..data.notes.map(wrappable)))
}

#for grade in data.grades.sorted(key: grade => (grade.specimen, int(grade.source == "model"))) {
  let source = if grade.source == "model" [the model alone] else if data.signed_off == data.slides [
    as signed off
  ] else [as signed off, and the model where unsigned]
  section[#grade.specimen, #grade.rule_set rules: #source]
  let tumour = grade.overall != none and grade.overall.grade_group > 0
  let share(pattern) = percent(if tumour and grade.pattern_percent != none {
    grade.pattern_percent.at(pattern)
  })
  let headline(verdict, otherwise) = text(size: 12pt, weight: "bold", {
    if verdict != none { score(verdict) } else { otherwise }
  })
  grid(
    columns: (1.3fr, 1fr),
    column-gutter: 9mm,
    facts(
      ([Highest slide], headline(grade.highest, if grade.graded > 0 [No tumour so far] else [Not graded])),
      ([Overall], headline(grade.overall, [–])),
    ),
    facts(
      ([Pattern 4, of tumour], share("4")),
      ([Pattern 5, of tumour], share("5")),
      ..if grade.cores != none and grade.positive_cores != none {
        (([Positive cores], [#grade.positive_cores of #grade.cores]),)
      },
    ),
  )
}

#section[Slides, with the model's percentages]
#listing(
  ([Slide], [Block], [Sign-off], [Model], [Tumour], [Pattern 4], [Pattern 5], [Not assessed]),
  words: 4,
  columns: (2.4fr, 0.8fr, auto, auto, auto, auto, auto, auto),
  data.current.map(slide => {
    let grade = grade-of(slide)
    let figures = if grade == none { ([–],) * 4 } else {
      (
        percent(grade.tumour_percent),
        ..("4", "5").map(p => percent(if grade.grade_group > 0 { grade.pattern_percent.at(p) })),
        fixed(grade.not_assessed_mm2, digits: 2, unit: " mm²"),
      )
    }
    (
      wrappable(slide.name),
      if slide.block == none [–] else { wrappable(slide.block) },
      if slide.sign_off == none [–] else { strong(score(slide.sign_off)) },
      by-model(slide),
      ..figures,
      ..if slide.reason != none {
        let reason = caption(wrappable(slide.reason))
        (table.cell(colspan: 8, stroke: (top: none), inset: (x: 0pt, top: 0pt), reason),)
      },
    )
  }),
)

#let cores = for slide in data.current {
  let grade = grade-of(slide)
  for core in if grade == none { () } else { grade.cores } {
    ((
      wrappable(slide.name),
      if core.section_of == none { str(core.number) } else [section of #core.section_of],
      ..core-cells(core),
    ),)
  }
}
#if cores != none {
  section[Cores, as the model measured them]
  listing(
    ([Slide], [Core], [Score], [Length], [Tumour], [Involved]),
    words: 3,
    columns: (3fr, 1fr, 1fr, 1fr, 1fr, 1fr),
    cores,
  )
}

#let signed = data.current.filter(slide => slide.sign_off != none)
#section[Findings]
#facts(..("cribriform", "intraductal", "perineural").map(finding => {
  let having(state) = signed.filter(slide => slide.sign_off.findings.at(finding) == state)
  let (present, absent) = (having("present"), having("absent"))
  (
    capital(finding),
    if present.len() > 0 [present in #present.map(slide => wrappable(slide.name)).join([, ])]
    else if absent.len() == 0 [not assessed]
    else [absent in the #absent.len() of #(data.slides + data.awaited) slides assessed],
  )
}))

#if signed.len() > 0 {
  section[Sign-offs]
  listing(
    ([Slide], [By], [Estimate and comment]),
    words: 3,
    columns: (1fr, 1fr, 2fr),
    signed.map(slide => (
      wrappable(slide.name),
      [#wrappable(slide.sign_off.by), #box(when(slide.sign_off.at))],
      {
        if estimate(slide.sign_off) != none [#estimate(slide.sign_off). ]
        wrappable(slide.sign_off.comment)
      },
    )),
  )
}

#section[Provenance]
#caption({
  let graded = data.current.filter(slide => grade-of(slide) != none)
  for model in graded.map(slide => slide.result.provenance.model).dedup(key: model => model.sha256) [
    Model #wrappable(model.name) (SHA-256 #model.sha256.slice(0, 12), #model.licence).
  ]
  [ The overall grade applies the rules to the pattern areas of all blocks together. ]
  if data.replaced.len() > 0 [
    Earlier scans, replaced and not counted: #data.replaced.map(slide => wrappable(slide.name)).join([, ]).
  ]
})
