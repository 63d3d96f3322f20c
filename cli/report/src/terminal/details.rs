//! The tables behind the advice, one function each. Accuracies, gains and rates are in points.

use itertools::Itertools;
use thinkcap_crds::{Basis, Cell, Decision, Findings, ForecastGate, Rule, Score};

use super::figures::{gain, hours, interval, points, shown, word};
use super::layout::{ABSENT, Table, count, paragraph};
use crate::answer::{Unit, whole_probe_costs};

pub(super) fn cells(cells: &[Cell], unit: Unit) -> Option<String> {
    let mut table = Table::new(
        "Cells: accuracy and rates in points, mean thinking in tokens",
        [
            "BUDGET",
            "STATE",
            "ACCURACY",
            "STDERR",
            "THINKING",
            "CAPPED",
            "NO-ANSWER",
            "GPU-H",
            "PRICE",
        ],
    );
    for cell in cells {
        let figures = [
            cell.budget.to_string(),
            word(cell.state),
            points(cell.accuracy),
            points(cell.stderr),
            shown(cell.mean_thinking_tokens, |tokens: f64| format!("{tokens:.0}")),
            points(cell.cap_hit_rate),
            points(cell.no_answer_rate.filter(|&rate| rate > 0.0)),
            hours(cell.gpu_hours),
            cell.gpu_hours
                .filter(|&hours| hours > 0.0)
                .and_then(|hours| unit.money(hours))
                .unwrap_or(ABSENT.into()),
        ];
        table.row(&[&cell.model, &cell.benchmark], figures);
    }
    table.render()
}

pub(super) fn pairs(findings: &Findings) -> Option<String> {
    let mut table = Table::new(
        "Pairs: BEST is the smallest budget within a point of the best",
        ["SATURATION", "SCREEN", "CEILING", "BEST", "FROM", "FLAGS"],
    );
    let by_name = findings.pairs.iter().into_group_map_by(|pair| (&pair.model, &pair.benchmark));
    for decision in findings.decisions.iter().unique_by(|d| (&d.model, &d.benchmark)) {
        let pair = by_name.get(&(&decision.model, &decision.benchmark)).map(|pairs| pairs[0]);
        let flags = pair.iter().flat_map(|pair| &pair.flags).map(word);
        let flags =
            flags.chain((decision.blind == Some(false)).then(|| "NotBlind".into())).join(",");
        let figures = [
            points(decision.saturation),
            word(decision.screen),
            points(decision.ceiling),
            shown(pair.map(|pair| pair.best_budget), |budget: u32| budget.to_string()),
            shown(pair.map(|pair| pair.best_budget_basis), word::<Basis>),
            if flags.is_empty() { ABSENT.into() } else { flags },
        ];
        table.row(&[&decision.model, &decision.benchmark], figures);
    }
    table.render()
}

pub(super) fn forecasts(decisions: &[Decision]) -> Option<String> {
    let mut table = Table::new(
        "Forecasts: gain over the probe top in points, with 90% intervals, and the tokens to be sampled",
        ["BUDGET", "CURVE", "90%", "SURVIVAL", "90%", "SCOUT", "90%", "TOKENS"],
    );
    for decision in decisions {
        let Decision { curve, survival, scout, cost, .. } = decision;
        let at_top = curve.accuracy - curve.gain;
        let figures = [
            decision.budget.to_string(),
            gain(curve.gain),
            interval(Some((curve.low - at_top, curve.high - at_top))),
            gain(survival.map(|survival| survival.gain)),
            interval(survival.map(|survival| (survival.low, survival.high))),
            gain(scout.map(|scout| scout.gain)),
            interval(scout.map(|scout| (scout.low, scout.high))),
            shown(cost.map(|cost| cost.thinking_tokens), count),
        ];
        table.row(&[&decision.model, &decision.benchmark], figures);
    }
    table.render()
}

pub(super) fn gates(gates: &[ForecastGate]) -> Option<String> {
    let mut table = Table::new(
        "Forecasts against measured targets, in points: a positive miss was too low",
        [
            "FORECAST",
            "PAIRS",
            "CELLS",
            "WITHIN-NOISE",
            "COVERAGE",
            "MEAN-MISS",
            "SIGNED",
            "LARGEST",
        ],
    );
    for gate in gates {
        let figures = [
            word(gate.forecast),
            word(gate.scope),
            gate.cells.to_string(),
            points(gate.within_noise),
            points(gate.coverage),
            points(gate.mean_miss),
            gain(gate.mean_signed_miss),
            gain(gate.largest_miss),
        ];
        table.row(&[], figures);
    }
    table.render()
}

pub(super) fn scorecard(title: &str, scores: &[Score]) -> Option<String> {
    let mut table = Table::new(
        format!("{title}: over- and under-promises, and the share right with its 95% interval"),
        [
            "RULE",
            "DELTA",
            "CALLS",
            "UNSCORED",
            "RIGHT",
            "WILSON",
            "BUYS",
            "OVER",
            "UNDER",
            "MOST-MISSED",
        ],
    );
    for score in scores.iter().filter(|score| score.unscored < score.decisions) {
        let figures = [
            word(score.rule),
            points(score.delta),
            score.decisions.to_string(),
            score.unscored.to_string(),
            score.correct.to_string(),
            interval(score.wilson_low.zip(score.wilson_high)),
            score.buys.to_string(),
            score.over_promises.to_string(),
            score.under_promises.to_string(),
            points(score.largest_missed_gain),
        ];
        table.row(&[], figures);
    }
    table.render()
}

pub(super) fn calls(decisions: &[Decision]) -> Option<String> {
    let delta = points(decisions.first()?.calls.first()?.delta);
    let mut table = Table::new(
        format!(
            "Calls: is the gain over the probe top at least {delta} points? OUTCOME is the rule's. \
             OTHER-ITEMS is where the measured gain would lie, 9 times in 10, on other items like these"
        ),
        ["BUDGET", "RULE", "SURVIVAL", "SCOUT", "MEASURED", "OTHER-ITEMS", "OUTCOME"],
    );
    for decision in decisions {
        let call = |rule| decision.call(rule).map_or(ABSENT.into(), |call| word(call.call));
        let figures = [
            decision.budget.to_string(),
            call(Rule::Rule),
            call(Rule::Survival),
            call(Rule::Scout),
            gain(decision.measured_gain),
            interval(
                decision.measured_low.zip(decision.measured_high).filter(|(low, high)| low < high),
            ),
            decision.call(Rule::Rule).and_then(|call| call.outcome).map_or(ABSENT.into(), word),
        ];
        table.row(&[&decision.model, &decision.benchmark], figures);
    }
    table.render()
}

pub(super) fn probe_share(findings: &Findings) -> Option<String> {
    let cost = whole_probe_costs(findings).first()?;
    let shares = [(cost.thinking_tokens, "thinking tokens"), (cost.gpu_hours, "GPU-hours")];
    let line = |(cost, unit): (Option<thinkcap_crds::CostShare>, _)| {
        Some(format!(
            "The probe took {}% of the targets' {unit}; the bar is 20%",
            points(cost?.share)
        ))
    };
    Some(paragraph(&shares.into_iter().filter_map(line).join("\n")))
}
