//! A cell's records, reduced to a few integers that add up across shards.

use serde::{Deserialize, Serialize};
use thinkcap_crds::Cell;

use crate::stats::{measured, round, share};
use crate::{Defects, Design};

/// One graded response to one item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Response {
    pub sample: u32,
    pub thinking_tokens: u32,
    pub hit_cap: bool,
    pub correct: bool,
    /// The grader found an answer.
    pub answered: bool,
    /// The stored ids show that the cap was exact.
    pub faithful: bool,
    /// Identifies the record. It does not depend on the budget.
    pub digest: u128,
}

/// Counts and sums over a cell's responses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    items: u64,
    responses: u64,
    correct: u64,
    answered: u64,
    faithful: u64,
    cap_hits: u64,
    capped_wrong: u64,
    thinking_tokens: u64,
    /// This cell's items with themselves.
    own: Products,
    /// This cell's items with those of the cell that it is compared with.
    lower: Products,
    digest: Digest,
    /// Absent for imported records, and in what the first release counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    defects: Option<Defects>,
}

/// Sums over items of the products of two cells' counts, in the order right × right,
/// right × responses, responses × right, responses × responses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Products([u64; 4]);

impl Products {
    fn of(first: &[Response], second: &[Response]) -> Self {
        let counts = |item: &[Response]| (count(item, |r| r.correct), item.len() as u64);
        let ((c, n), (d, m)) = (counts(first), counts(second));
        Self([c * d, c * m, n * d, n * m])
    }

    fn add(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, term)| *sum += term);
    }

    /// The covariance of the two cells' accuracies, with each item as one cluster.
    fn covariance(self, first: &Summary, second: &Summary) -> f64 {
        let [cd, cm, nd, nm] = self.0.map(|sum| sum as f64);
        let (p, q) = (first.accuracy(), second.accuracy());
        let items = first.items.max(second.items) as f64;
        (cd - q * cm - p * nd + p * q * nm) * items
            / (items - 1.0)
            / (first.responses as f64 * second.responses as f64)
    }
}

/// The wrapping sum of the records' digests. It is written in hexadecimal, since canonical JSON
/// holds no integer above 2^53.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Digest(u128);

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        format!("{:032x}", digest.0)
    }
}

impl TryFrom<String> for Digest {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&text, 16).map(Self)
    }
}

fn count(item: &[Response], holds: impl Fn(&Response) -> bool) -> u64 {
    item.iter().filter(|response| holds(response)).count() as u64
}

impl Summary {
    /// Adds all responses to one item. `lower` holds the same item's responses at each budget of
    /// [`Design::compared_with`].
    pub fn add_item(&mut self, own: &[Response], lower: &[&[Response]]) {
        self.merge(&Self {
            items: u64::from(!own.is_empty()),
            responses: own.len() as u64,
            correct: count(own, |r| r.correct),
            answered: count(own, |r| r.answered),
            faithful: count(own, |r| r.faithful),
            cap_hits: count(own, |r| r.hit_cap),
            capped_wrong: count(own, |r| r.hit_cap && !r.correct),
            thinking_tokens: own.iter().map(|r| u64::from(r.thinking_tokens)).sum(),
            own: Products::of(own, own),
            lower: Products::of(own, lower.last().copied().unwrap_or_default()),
            digest: Digest(own.iter().fold(0, |sum, r| sum.wrapping_add(r.digest))),
            defects: None,
        });
    }

    /// Adds another shard, which holds other items.
    pub fn merge(&mut self, other: &Self) {
        let Self {
            items,
            responses,
            correct,
            answered,
            faithful,
            cap_hits,
            capped_wrong,
            thinking_tokens,
            own,
            lower,
            digest,
            defects,
        } = *other;
        defects.into_iter().for_each(|defects| self.defects_mut().merge(defects));
        self.items += items;
        self.responses += responses;
        self.correct += correct;
        self.answered += answered;
        self.faithful += faithful;
        self.cap_hits += cap_hits;
        self.capped_wrong += capped_wrong;
        self.thinking_tokens += thinking_tokens;
        self.own.add(own);
        self.lower.add(lower);
        self.digest.0 = self.digest.0.wrapping_add(digest.0);
    }

    /// The summary at the higher budget `to` of a shared cell that has no cap hits at `from`.
    pub fn carried(&self, design: &Design, from: u32, to: u32) -> Self {
        let compared_with_itself = design.compared_with(to).iter().any(|&lower| lower >= from);
        Self { lower: if compared_with_itself { self.own } else { self.lower }, ..self.clone() }
    }

    /// Sets the cell's measured figures.
    pub fn fill(&self, cell: &mut Cell) {
        let rate = |part| Some(measured(share(part, self.responses)));
        cell.responses = Some(self.responses);
        cell.accuracy = rate(self.correct);
        cell.stderr = Some(measured(self.stderr()));
        cell.mean_thinking_tokens = Some(round(self.mean_thinking_tokens(), 3));
        cell.cap_hit_rate = rate(self.cap_hits);
        // One breach among millions of responses must not round to a perfect cell.
        let most = if self.faithful < self.responses { 0.999_999 } else { 1.0 };
        cell.cap_fidelity = rate(self.faithful).map(|fidelity| fidelity.min(most));
        cell.no_answer_rate = rate(self.responses.saturating_sub(self.answered));
        self.defects.iter().for_each(|defects| defects.fill(cell));
    }

    pub(crate) fn defects(&self) -> Option<&Defects> {
        self.defects.as_ref()
    }

    /// For whoever can tell the defects of the responses that it adds.
    pub fn defects_mut(&mut self) -> &mut Defects {
        self.defects.get_or_insert_default()
    }

    /// Whether it agrees with a frozen summary in all that was counted then.
    pub fn agrees_with(&self, frozen: &Self) -> bool {
        Self { defects: frozen.defects.and(self.defects), ..self.clone() } == *frozen
    }

    pub fn responses(&self) -> u64 {
        self.responses
    }

    pub fn cap_hits(&self) -> u64 {
        self.cap_hits
    }

    pub fn faithful(&self) -> u64 {
        self.faithful
    }

    pub fn thinking_tokens(&self) -> u64 {
        self.thinking_tokens
    }

    pub(crate) fn items(&self) -> u64 {
        self.items
    }

    /// The responses that hit the cap and were wrong: the only ones that more thinking can mend.
    pub(crate) fn capped_wrong(&self) -> u64 {
        self.capped_wrong
    }

    /// The least and the most that more thinking can add to the accuracy: only a capped trace changes.
    pub(crate) fn gain_bounds(&self) -> (f64, f64) {
        let capped_right = self.cap_hits.saturating_sub(self.capped_wrong);
        (-share(capped_right, self.responses), share(self.capped_wrong, self.responses))
    }

    pub(crate) fn accuracy(&self) -> f64 {
        share(self.correct, self.responses)
    }

    pub(crate) fn mean_thinking_tokens(&self) -> f64 {
        share(self.thinking_tokens, self.responses)
    }

    /// The accuracy's variance. A single item leaves only its seeds to go by.
    fn variance(&self) -> f64 {
        if self.items < 2 {
            return self.accuracy() * (1.0 - self.accuracy()) / self.responses.max(1) as f64;
        }
        self.own.covariance(self, self).max(0.0)
    }

    pub(crate) fn stderr(&self) -> f64 {
        self.variance().sqrt()
    }

    /// The variance of the gain over the cell that this one is compared with, paired by item.
    pub(crate) fn gain_variance(&self, lower: &Self) -> f64 {
        let paired = self.items >= 2 && lower.items >= 2;
        let covariance = if paired { self.lower.covariance(self, lower) } else { 0.0 };
        (self.variance() + lower.variance() - 2.0 * covariance).max(0.0)
    }
}
