//! A mean over items.

use crate::stats::{estimated, t90};

/// Each item adds one value, such as the share of its samples that are right. So the standard error
/// has both the choice of items and the luck of their samples in it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Mean {
    pub count: u64,
    sum: f64,
    squares: f64,
}

impl Mean {
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        self.sum += value;
        self.squares += value * value;
    }

    /// 0 of no items.
    pub fn value(&self) -> f64 {
        self.known().unwrap_or(0.0)
    }

    pub fn known(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    /// `None` for a single item.
    pub fn standard_error(&self) -> Option<f64> {
        let (count, spread) = (self.count as f64, self.squares - self.sum * self.value());
        (self.count > 1).then(|| (spread.max(0.0) / (count * (count - 1.0))).sqrt())
    }

    /// The 90% interval, as it is published, of a mean that lies between `least` and 1.
    pub fn interval(&self, least: f64) -> (f64, f64) {
        let half = self.standard_error().map_or(f64::INFINITY, |error| t90(self.count) * error);
        // Items that are all right, or all wrong, have no spread, and still leave room for doubt.
        let is_extreme = self.value() <= least || self.value() >= 1.0;
        let half =
            if is_extreme { half.max(1.0 - 0.05_f64.powf(1.0 / self.count as f64)) } else { half };
        (estimated((self.value() - half).max(least)), estimated((self.value() + half).min(1.0)))
    }
}

impl FromIterator<f64> for Mean {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut mean = Self::default();
        values.into_iter().for_each(|value| mean.add(value));
        mean
    }
}
