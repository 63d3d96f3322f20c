//! Lines of points, as positions in a picture.

use itertools::Itertools;
use serde::Serialize;

use crate::page::chart::{Axis, PLOT, tenths};

/// The style sheet has so many colours for lines.
const COLOURS: usize = 5;
/// The most labels that fit under the axis.
const MOST_LABELS: usize = 7;

#[derive(Serialize)]
pub struct Plot {
    plot: [f64; 4],
    x_label: &'static str,
    x_ticks: Vec<(f64, String)>,
    y_ticks: Vec<(f64, String)>,
    /// The height of no difference.
    zero: Option<f64>,
    lines: Vec<(usize, Vec<Mark>)>,
    /// Each colour's name.
    pub legend: Vec<(usize, String)>,
}

/// A point, first in its own units and then in the picture's.
#[derive(Clone, Default, Serialize)]
pub struct Mark {
    pub x: f64,
    pub y: f64,
    pub interval: Option<(f64, f64)>,
    /// It is drawn small and hollow.
    pub is_minor: bool,
    pub title: String,
}

impl Plot {
    /// Accuracy against tokens. Each line has a name, and lines of one name have one colour.
    pub fn accuracy(x_label: &'static str, mut lines: Vec<(String, Vec<Mark>)>) -> Option<Self> {
        // No tokens have no place on a logarithmic axis.
        lines.iter_mut().for_each(|(_, marks)| marks.retain(|mark| mark.x >= 1.0));
        let axis = Axis::over(lines.iter().flat_map(|(_, marks)| marks).map(|mark| mark.x))?;
        let names = lines.iter().map(|(name, _)| name.clone()).unique().collect_vec();
        let colour = |name| names.iter().position(|known| *known == name).unwrap_or(0) % COLOURS;
        let lines = lines.into_iter().map(|(name, marks)| (colour(name), marks)).collect();
        let mut plot = Self::new(x_label, lines, |x| axis.x(x), (0.0, 1.0), "%");
        plot.x_ticks = axis.ticks();
        if names.len() > 1 {
            plot.legend =
                names.into_iter().enumerate().map(|(at, name)| (at % COLOURS, name)).collect();
        }
        Some(plot)
    }

    /// Differences in accuracy, evenly spaced above their labels.
    pub fn differences(marks: Vec<(String, Mark)>) -> Self {
        let ends = marks.iter().flat_map(|(_, mark)| mark.interval).flat_map(<[f64; 2]>::from);
        let widest = ends.map(f64::abs).fold(0.0, f64::max);
        let reach =
            [0.02, 0.04, 0.1, 0.2, 0.4, 0.6].into_iter().find(|&r| r >= widest).unwrap_or(1.0);
        let ([left, _, right, _], count) = (PLOT, marks.len());
        let x = |at: f64| tenths(left + (right - left) * (at + 0.5) / count as f64);
        let ticks = marks.iter().enumerate().map(|(at, (label, _))| (x(at as f64), label.clone()));
        let x_ticks = ticks.step_by(count.div_ceil(MOST_LABELS).max(1)).collect();
        let line =
            marks.into_iter().enumerate().map(|(at, (_, mark))| Mark { x: at as f64, ..mark });
        let plot = Self::new("budget", vec![(0, line.collect())], x, (-reach, reach), "");
        Self { x_ticks, zero: Some(plot.y_ticks[2].0), ..plot }
    }

    fn new(
        x_label: &'static str,
        mut lines: Vec<(usize, Vec<Mark>)>,
        x: impl Fn(f64) -> f64,
        (least, most): (f64, f64),
        unit: &str,
    ) -> Self {
        let [_, top, _, bottom] = PLOT;
        let y = |value: f64| tenths(bottom - (bottom - top) * (value - least) / (most - least));
        for mark in lines.iter_mut().flat_map(|(_, marks)| marks) {
            (mark.x, mark.y) = (x(mark.x), y(mark.y));
            mark.interval = mark.interval.map(|(low, high)| (y(low), y(high)));
        }
        let tick = |quarter| {
            let value = least + (most - least) * f64::from(quarter) / 4.0;
            (y(value), format!("{}{unit}", (100.0 * value).round() + 0.0).replace('-', "−"))
        };
        let y_ticks = (0..=4).map(tick).collect();
        Self { plot: PLOT, x_label, x_ticks: vec![], y_ticks, zero: None, lines, legend: vec![] }
    }
}
