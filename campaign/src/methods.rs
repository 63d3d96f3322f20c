//! The versions of the methods that made a freeze. Only the current ones are kept in the code.

use serde::{Deserialize, Serialize};
use thinkcap_crds::Rule;

use crate::forecast::PairForecast;

/// Raise a method's version when the same probe would give other figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Methods {
    /// The screen, the curve and the study's rule.
    pub curve: u32,
    /// The survival forecast, and the forecast of tokens.
    pub survival: u32,
    /// What the scout buys by: its own calls in version 1, and then the advice.
    pub scout: u32,
}

impl Methods {
    pub(crate) const FIRST: Self = Self { curve: 1, survival: 1, scout: 1 };
    pub const CURRENT: Self = Self { curve: 1, survival: 2, scout: 2 };

    /// The names of those that this thinkcap no longer computes in the same way.
    pub fn outdated(self) -> impl Iterator<Item = &'static str> {
        let curve = (self.curve != Self::CURRENT.curve).then_some("the curve");
        let survival = (self.survival != Self::CURRENT.survival).then_some("the survival forecast");
        curve.into_iter().chain(survival)
    }

    /// Copies what the outdated methods produced.
    pub(crate) fn copy_outdated(self, from: &PairForecast, to: &mut PairForecast) {
        let (curve, survival) =
            (self.curve != Self::CURRENT.curve, self.survival != Self::CURRENT.survival);
        if curve {
            (to.saturation, to.screen) = (from.saturation, from.screen);
            (to.flags, to.curve) = (from.flags.clone(), from.curve.clone());
        }
        for (from, to) in from.targets.iter().zip(&mut to.targets) {
            if curve {
                to.curve = from.curve;
            }
            if survival {
                (to.survival, to.tokens) = (from.survival, from.tokens);
            }
            let is_outdated = |rule: Rule| if rule == Rule::Survival { survival } else { curve };
            let calls = from.calls.iter().filter(|(rule, _)| is_outdated(**rule));
            to.calls.extend(calls.map(|(&rule, calls)| (rule, calls.clone())));
        }
    }
}
