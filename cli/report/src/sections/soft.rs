//! Soft budgets, efforts and single runs.

use itertools::Itertools;
use thinkcap_campaign::Budget;
use thinkcap_campaign::analysis::{Floor, SoftCell, SoftDecision, SoftFindings, SoftPair};
use thinkcap_crds::AdviceCall;

use super::plot::{Mark, Plot};
use super::{Block, Section, budget, tokens};
use crate::page::pair::badge;
use crate::page::table::{Entry, Table};
use crate::words;

impl Section {
    /// One for the pairs that have several budgets and one for the single runs, if there are any.
    pub fn of_soft(found: &SoftFindings) -> Vec<Self> {
        let mut cells = found.cells.iter().into_group_map_by(|c| (&c.model, &c.benchmark));
        let mut steps = found.decisions.iter().into_group_map_by(|d| (&d.model, &d.benchmark));
        let mut floors = found.floors.iter().into_group_map_by(|f| (&f.model, &f.benchmark));
        let (mut ladders, mut runs) = (Vec::new(), Vec::new());
        for pair in &found.pairs {
            let key = (&pair.model, &pair.benchmark);
            match &cells.remove(&key).unwrap_or_default()[..] {
                [cell] => runs.push(run(pair, cell, &floors.remove(&key).unwrap_or_default())),
                cells => ladders.push(ladder(pair, cells, &steps.remove(&key).unwrap_or_default())),
            }
        }
        let ladders = Self {
            id: "soft",
            title: "How much thinking pays",
            about: "These budgets are soft, so nothing is forecast. Each gain is measured over the best \
                    lower budget on the same items, in points, with its 90% interval.",
            blocks: ladders,
            notes: Vec::new(),
        };
        let runs = Self {
            id: "floors",
            title: "What a cap would have cut off",
            about: "A floor counts every response that is longer than the cap as wrong. It is a lower \
                    bound: with a forced answer, some of them would be right.",
            blocks: runs,
            notes: Vec::new(),
        };
        [ladders, runs].into_iter().filter(|section| !section.blocks.is_empty()).collect()
    }
}

fn heading(pair: &SoftPair) -> String {
    words::name(&format!("{} on {}", pair.model, pair.benchmark))
}

fn ladder(pair: &SoftPair, cells: &[&SoftCell], steps: &[&SoftDecision]) -> Block {
    let row = |cell: &&SoftCell| {
        let step = steps.iter().find(|step| step.budget == cell.budget);
        let gain =
            step.map(|s| Entry::new(words::gain(s.gain)).note(words::interval(s.low, s.high)));
        [
            Entry::new(budget(cell.budget)),
            Entry::new(words::percent(cell.accuracy)),
            Entry::maybe(cell.mean_thinking_tokens.map(tokens)),
            Entry::maybe(cell.cut_off_rate.map(words::percent)),
            gain.unwrap_or_default(),
            step.map(|step| badge(step.advice.call)).unwrap_or_default(),
        ]
    };
    let mark = |cell: &&SoftCell| {
        let title =
            format!("Budget {}: {} right", budget(cell.budget), words::percent(cell.accuracy));
        Some(Mark { x: cell.mean_thinking_tokens?, y: cell.accuracy, title, ..Mark::default() })
    };
    let (advised, delta) = (budget(pair.advised_budget), words::delta(pair.delta));
    let advised = match pair.advised_budget.tokens() {
        Some(_) => format!("a budget of {advised} tokens"),
        None if pair.advised_budget == Budget::UNCAPPED => "no cap".to_owned(),
        None => format!("{advised} effort"),
    };
    let advice = match cells.last().is_some_and(|highest| highest.budget == pair.advised_budget) {
        true => format!("Use {advised}: the highest that was tried still gains {delta}."),
        false => format!("Use {advised}: nothing higher gains {delta}."),
    };
    let is_close = |s: &&&SoftDecision| match s.advice.call {
        AdviceCall::Buy => s.budget == pair.advised_budget && s.low < pair.delta,
        _ => s.high >= pair.delta,
    };
    let close = steps.iter().filter(is_close).map(|step| budget(step.budget)).collect_vec();
    let close = (!close.is_empty()).then(|| {
        format!(
            "At {} the interval includes {delta}, so another run could differ.",
            words::list(&close)
        )
    });
    let columns = ["Budget", "Accuracy", "Mean thinking", "Cut off", "Gain", "Advice"];
    Block {
        heading: heading(pair),
        plot: Plot::accuracy(
            "mean thinking tokens",
            vec![(String::new(), cells.iter().filter_map(mark).collect())],
        ),
        details: Vec::new(),
        table: Table::new("", "", columns, cells.iter().map(row)),
        sentences: [advice].into_iter().chain(close).collect(),
    }
}

fn run(pair: &SoftPair, cell: &SoftCell, floors: &[&Floor]) -> Block {
    let row = |floor: &&Floor| {
        [
            Entry::new(words::budget(floor.cap)),
            Entry::new(words::percent(floor.cap_hit_rate)),
            Entry::new(words::percent(floor.accuracy_floor)),
            Entry::new(tokens(floor.mean_thinking_tokens)),
        ]
    };
    let mark = |floor: &&Floor| {
        let (cap, y) = (words::budget(floor.cap), floor.accuracy_floor);
        let title = format!("Cap {cap}: at least {} right", words::percent(y));
        Mark { x: floor.cap.into(), y, title, ..Mark::default() }
    };
    let (responses, accuracy) =
        (words::several(cell.responses, "response"), words::percent(cell.accuracy));
    let mean =
        cell.mean_thinking_tokens.map(|mean| format!(", with {} tokens on average", tokens(mean)));
    let as_run = format!(
        "As it ran ({}): {accuracy} of {responses} right{}.",
        budget(cell.budget),
        mean.unwrap_or_default()
    );
    let enough = floors.iter().find(|floor| pair.advised_budget == floor.cap.into()).map(|floor| {
        let (cap, delta) = (words::budget(floor.cap), words::delta(pair.delta));
        format!("A cap of {cap} would have lost less than {delta}. A lower one may do, which only a campaign can show.")
    });
    // A tokenizer cannot count thinking that was taken out before the response was logged.
    let doubt = (cell.cut_off_rate.is_none() && !floors.is_empty()).then(|| {
        "These floors hold only if the records count all the thinking, which logs often hide."
            .to_owned()
    });
    let columns = ["Cap", "Cut short", "Accuracy floor", "Mean thinking"];
    Block {
        heading: heading(pair),
        plot: Plot::accuracy(
            "accuracy floor at each cap",
            vec![(String::new(), floors.iter().map(mark).collect())],
        ),
        details: Vec::new(),
        table: Table::new("", "", columns, floors.iter().map(row)),
        sentences: [as_run].into_iter().chain(enough).chain(doubt).collect(),
    }
}
