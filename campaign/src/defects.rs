//! Responses that say nothing of the model's ability, and when there are so many that the measurement
//! is broken. A response is *lost* when it is not right and was cut off, unclosed or had no answer.

use serde::{Deserialize, Serialize};
use statrs::distribution::{Beta, ContinuousCDF};
use thinkcap_crds::Cell;

use crate::Response;
use crate::stats::{measured, reaches, share};

/// The chance that a rate is really below the bound that we go by.
const FALSE_ALARM: f64 = 0.01;
/// A probe top or a target whose accuracy may be too low by this much is broken, whatever its gain.
const HIDDEN_ACCURACY: f64 = 0.1;
/// The same for a lower budget, or a cell that is not yet whole. Short traces end first, and low
/// budgets are the hardest to answer at, so these must be plainly broken.
const PLAINLY_HIDDEN_ACCURACY: f64 = 0.3;

/// What went wrong with a response, apart from its answer being wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    /// The answer reached `answerTokens`.
    CutOff,
    /// It did so by repeating one token.
    Repeated,
    /// The turn ended while the model was still thinking.
    Unclosed,
}

/// How many responses there are, how many are right, and how many are lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Tally(u64, u64, u64);

impl Tally {
    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }

    /// The accuracy that the lost responses hide, at least, as a share of `total` responses. They
    /// are taken to be right as often as the others, and always if there are no others. So a weak
    /// model loses little by them. An item's samples go wrong together, so items are the evidence.
    fn hidden_accuracy(self, total: u64, items: u64) -> f64 {
        let Self(responses, right, lost) = self;
        let trials = total.min(items) as f64;
        let hits = trials * share(lost, total);
        let rate =
            Beta::new(hits, trials - hits + 1.0).map_or(0.0, |law| law.inverse_cdf(FALSE_ALARM));
        rate * share(right + 1, responses - lost + 1)
    }
}

/// Counts of a cell's defects, which add up across shards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Defects {
    /// Answers that follow inserted text.
    forced: Tally,
    /// Those of a model that ended its thinking and went on by itself.
    own: Tally,
    cut_off: u64,
    repeated: u64,
    unclosed: u64,
}

/// Why a measurement is broken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakage {
    pub budget: u32,
    /// Of the responses so far at that budget.
    pub defects: Defects,
    /// Only the answers of traces that ended by themselves show it.
    pub own_answers: bool,
}

impl Defects {
    pub fn add(&mut self, response: &Response, is_forced: bool, defect: Option<Defect>) {
        let lost = !response.correct && (defect.is_some() || !response.answered);
        let tally = if is_forced { &mut self.forced } else { &mut self.own };
        *tally = tally.plus(Tally(1, response.correct.into(), lost.into()));
        self.cut_off += u64::from(matches!(defect, Some(Defect::CutOff | Defect::Repeated)));
        self.repeated += u64::from(defect == Some(Defect::Repeated));
        self.unclosed += u64::from(defect == Some(Defect::Unclosed));
    }

    pub(crate) fn merge(&mut self, other: Self) {
        let Self { forced, own, cut_off, repeated, unclosed } = other;
        (self.forced, self.own) = (self.forced.plus(forced), self.own.plus(own));
        self.cut_off += cut_off;
        self.repeated += repeated;
        self.unclosed += unclosed;
    }

    fn all(&self) -> Tally {
        self.forced.plus(self.own)
    }

    pub(crate) fn fill(&self, cell: &mut Cell) {
        let rate = |count| Some(measured(share(count, self.all().0)));
        (cell.cut_off_rate, cell.unclosed_rate) = (rate(self.cut_off), rate(self.unclosed));
    }

    /// For a cell of which so many traces, of so many items, have begun.
    pub fn plain_breakage(&self, budget: u32, traces: u64, items: u64) -> Option<Breakage> {
        let (all, traces) = (self.all(), traces.max(self.all().0));
        // This is asked very often, and the bound is slow to compute.
        let hidden = if reaches(share(all.2, traces), PLAINLY_HIDDEN_ACCURACY) {
            all.hidden_accuracy(traces, items)
        } else {
            0.0
        };
        reaches(hidden, PLAINLY_HIDDEN_ACCURACY).then_some(Breakage {
            budget,
            defects: *self,
            own_answers: false,
        })
    }

    /// For the whole probe top, whose capped traces are the ones that a target continues. Lost
    /// forced answers make every gain too large. Lost answers of the traces that have ended will
    /// be lost again as the others end, and make every gain too small.
    pub(crate) fn breakage_at_top(
        &self,
        budget: u32,
        items: u64,
        capped: f64,
        delta: f64,
    ) -> Option<Breakage> {
        let hidden = |tally: Tally| tally.hidden_accuracy(tally.0, items);
        let own_answers = reaches(capped * hidden(self.own), delta);
        (own_answers || reaches(capped * hidden(self.forced), delta))
            .then_some(Breakage { budget, defects: *self, own_answers })
            .or_else(|| self.breakage_at_target(budget, items, delta))
    }

    pub(crate) fn breakage_at_target(
        &self,
        budget: u32,
        items: u64,
        delta: f64,
    ) -> Option<Breakage> {
        let hidden = self.all().hidden_accuracy(self.all().0, items);
        reaches(hidden, delta.max(HIDDEN_ACCURACY)).then_some(Breakage {
            budget,
            defects: *self,
            own_answers: false,
        })
    }
}

impl Breakage {
    /// One word for the cause, and a message with the remedy.
    pub(crate) fn explain(&self, answer_tokens: u32) -> (&'static str, String) {
        let Defects { cut_off, repeated, unclosed, own, .. } = self.defects;
        let Tally(responses, _, lost) = if self.own_answers { own } else { self.defects.all() };
        let which =
            if self.own_answers { "responses that ended their thinking" } else { "responses" };
        let (reason, cause) = if 2 * unclosed >= lost {
            (
                "ThinkingUnclosed",
                "their turn ended with the thinking never closed. Check thinking.close; if \
              the model does not think between markers, set thinking.style to Prompted"
                    .into(),
            )
        } else if 2 * repeated >= lost {
            (
                "OutputRepeats",
                "they repeat one token over and over. Check the weights, and the server's data \
              type; then set another seed, so that these records are not reused"
                    .into(),
            )
        } else if 2 * cut_off >= lost {
            (
                "AnswersCutOff",
                format!(
                    "they were cut off at budgets.answerTokens, which is {answer_tokens}. \
              Raise it; the thinking so far is reused"
                ),
            )
        } else {
            (
                "AnswersMissing",
                "the grader finds no answer in them. Read some with `thinkcap export`, and \
              mend the prompt, the grader, thinking.close or thinking.forcedClose"
                    .into(),
            )
        };
        (
            reason,
            format!(
                "{lost} of {responses} {which} cannot be graded, which could change the call: {cause}"
            ),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// So many right, wrong and cut-off answers.
    fn cell(forced: [u64; 3], own: [u64; 3]) -> Defects {
        let mut defects = Defects::default();
        for (is_forced, counts) in [(true, forced), (false, own)] {
            for (count, (correct, defect)) in
                counts.into_iter().zip([(true, None), (false, None), (false, Some(Defect::CutOff))])
            {
                let response = Response { correct, answered: true, ..Response::default() };
                (0..count).for_each(|_| defects.add(&response, is_forced, defect));
            }
        }
        defects
    }

    fn stalls(forced: [u64; 3], own: [u64; 3], items: u64) -> bool {
        let defects = cell(forced, own);
        defects
            .breakage_at_top(256, items, share(defects.forced.0, defects.all().0), 0.02)
            .is_some()
    }

    #[test]
    fn a_weak_model_and_one_that_thinks_up_to_the_cap_are_not_broken() {
        assert!(!stalls([1, 75, 20], [0; 3], 48));
        assert!(!stalls([0, 480, 0], [0; 3], 30));
    }

    #[test]
    fn a_few_lost_answers_of_a_strong_model_are_not_a_breakage() {
        assert!(!stalls([150, 295, 5], [27, 2, 1], 30));
        assert!(!stalls([100, 100, 0], [1700, 60, 40], 500));
    }

    #[test]
    fn the_few_traces_that_have_ended_show_what_the_targets_would_lose() {
        assert!(stalls([30, 95, 0], [0, 0, 3], 32));
        assert!(!stalls([30, 95, 0], [0, 0, 1], 32));
    }

    #[test]
    fn a_cell_in_which_nothing_is_capped_can_still_be_broken() {
        assert!(stalls([0; 3], [60, 8, 60], 32));
    }

    #[test]
    fn the_first_traces_to_end_do_not_speak_for_all_that_have_begun() {
        assert_eq!(cell([0; 3], [0, 0, 12]).plain_breakage(256, 240, 30), None);
        assert!(cell([0; 3], [0, 0, 200]).plain_breakage(256, 240, 30).is_some());
    }
}
