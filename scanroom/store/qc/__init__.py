"""QC across slides (`cohort`), and what people make of a verdict (`overrides`)."""
