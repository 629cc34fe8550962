//! A drawing on white that needs no style sheet, font or script beside it.

use std::fmt::Write;

use crate::base::text::{escaped_markup, one_line, shortened};

pub(super) const INK: &str = "#1c2127";
pub(super) const SOFT: &str = "#5a626c";
pub(super) const RULE: &str = "#dcdcdc";
pub(super) const ACCENT: &str = "#1b5a7d";
/// Generous for text of size 12.
const LETTER_WIDTH: f64 = 6.8;
pub(super) const LONGEST_LABEL: usize = 44;

pub(super) type Point = [f64; 2];

#[derive(Default)]
pub(super) struct Drawing(String);

pub(super) fn width_of<'a>(labels: impl Iterator<Item = &'a str>) -> f64 {
    labels.map(|label| console::measure_text_width(label).min(LONGEST_LABEL)).max().unwrap_or(0) as f64 * LETTER_WIDTH
}

impl Drawing {
    /// `anchor` is `start`, `middle` or `end`. The text is centred on its point's height.
    pub fn text(&mut self, [x, y]: Point, anchor: &str, colour: &str, text: &str) {
        self.turned_text([x, y], 0, anchor, colour, text);
    }

    pub fn turned_text(&mut self, [x, y]: Point, degrees: i32, anchor: &str, colour: &str, text: &str) {
        let text = escaped_markup(&one_line(text));
        let _ = writeln!(
            self.0,
            r#"<text transform="translate({x:.1} {y:.1}) rotate({degrees})" y="4" text-anchor="{anchor}" fill="{colour}">{text}</text>"#
        );
    }

    /// A name, which is shortened to fit `width_of`.
    pub fn name(&mut self, at: Point, anchor: &str, name: &str) {
        self.text(at, anchor, INK, &shortened(name, LONGEST_LABEL));
    }

    pub fn line(&mut self, points: &[Point], colour: &str, width: f64) {
        let _ = writeln!(
            self.0,
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="{width}"/>"#,
            listed(points)
        );
    }

    pub fn area(&mut self, points: &[Point], colour: &str, opacity: f64) {
        let _ =
            writeln!(self.0, r#"<polygon points="{}" fill="{colour}" fill-opacity="{opacity:.3}"/>"#, listed(points));
    }

    pub fn dot(&mut self, [x, y]: Point, radius: f64) {
        let _ = writeln!(self.0, r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{ACCENT}"/>"#);
    }

    /// Puts the caption at the foot, and widens the drawing to hold it.
    pub fn finish(mut self, [width, height]: Point, caption: &str) -> String {
        let width = width.max(6.2 * caption.len() as f64);
        self.text([width / 2.0, height - 16.0], "middle", INK, caption);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" viewBox=\"0 0 {width:.0} {height:.0}\" \
             font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\" role=\"img\">\n<title>{}</title>\n\
             <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{}</svg>\n",
            escaped_markup(caption),
            self.0
        )
    }
}

fn listed(points: &[Point]) -> String {
    points.iter().map(|[x, y]| format!("{x:.1},{y:.1}")).collect::<Vec<_>>().join(" ")
}

/// A scale with round ends, which starts from 0 unless a value is negative.
pub(super) struct Axis {
    step: f64,
    first: i32,
    last: i32,
    is_rate: bool,
}

impl Axis {
    pub fn over(values: impl Iterator<Item = f64>, is_rate: bool, steps: f64) -> Self {
        let [least, most] = values.fold([0.0_f64, 0.0], |[least, most], value| [least.min(value), most.max(value)]);
        let most = if most > least { most } else { 1.0 };
        let rough = (most - least) / steps;
        let power = 10_f64.powf(rough.log10().floor());
        let step = power * [1.0, 2.0, 2.5, 5.0].into_iter().find(|multiple| multiple * power >= rough).unwrap_or(10.0);
        Self { step, first: (least / step).floor() as i32, last: (most / step - 1e-9).ceil() as i32, is_rate }
    }

    /// From 0 to 1.
    pub fn at(&self, value: f64) -> f64 {
        (value / self.step - f64::from(self.first)) / f64::from(self.last - self.first)
    }

    /// Where each is, and its text.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        (self.first..=self.last).map(|number| {
            let value = f64::from(number) * self.step;
            let (shown, unit) = if self.is_rate { (100.0 * value, "%") } else { (value, "") };
            (self.at(value), format!("{}{unit}", (shown * 1e6).round() / 1e6))
        })
    }
}
