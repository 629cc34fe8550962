//! From verdicts to figures.
