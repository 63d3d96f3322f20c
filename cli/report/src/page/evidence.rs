//! The tables behind the answer, and the way to check them.

use serde::Serialize;
use thinkcap_crds::{
    Decision, Findings, ForecastGate, FreezeRef, FullSampling, MeasuredModel, Rule, Score, is_name,
};

use super::cost::priced;
use super::pair::{Campaign, Pair};
use super::table::{Entry, Table};
use crate::words;

fn gain([gain, low, high]: [f64; 3]) -> Entry {
    Entry::new(words::gain(gain)).note(if low < high {
        words::interval(low, high)
    } else {
        String::new()
    })
}

pub fn forecasts(campaign: &Campaign) -> Option<Table> {
    let row = |(pair, target): (&Pair, &Decision)| {
        let Decision { curve, survival, scout, measured_gain, measured_low, measured_high, .. } =
            *target;
        let at_top = curve.accuracy - curve.gain;
        let scout = scout.filter(|scout| scout.traces > 0);
        let elsewhere = measured_low.zip(measured_high).filter(|(low, high)| low < high);
        let elsewhere = elsewhere.map(|(low, high)| words::interval(low, high) + " on other items");
        let call = target.call(Rule::Rule).map(|call| {
            Entry::new(format!("{:?}", call.call)).note(call.outcome.map_or("", words::outcome))
        });
        [
            pair.names(),
            Entry::new(words::budget(target.budget)),
            Entry::maybe(target.ceiling.map(words::gain)),
            gain([curve.gain, curve.low - at_top, curve.high - at_top]),
            survival.map(|s| gain([s.gain, s.low, s.high])).unwrap_or_default(),
            scout.map(|s| gain([s.gain, s.low, s.high])).unwrap_or_default(),
            Entry::maybe(measured_gain.map(words::gain)).note(elsewhere.unwrap_or_default()),
            call.unwrap_or_default(),
        ]
    };
    let mut table = Table::new(
        "Every forecast",
        "Gains in points over the top of the probe, with 90% intervals of what measuring the cell would \
         give. The study's rule is scored on that gain, and is not the advice.",
        ["Pair", "Budget", "Ceiling", "Curve", "Survival", "Scout", "Measured", "The study's rule"],
        campaign.targets().map(row),
    )?;
    for column in &table.columns {
        table.about += match column.as_str() {
            "Ceiling" => {
                " The ceiling is the most that any budget can gain: the share of answers that were cut short and wrong."
            }
            "Survival" => {
                " The survival forecast estimates how many of those will finish, and turn out right."
            }
            "Scout" => " The scout tries a random few.",
            "Measured" => {
                " A measured gain is exact for these items. Its range says where it would lie, 9 times in 10, on others like them."
            }
            _ => "",
        };
    }
    Some(table)
}

pub fn scores(findings: &Findings) -> Vec<Table> {
    let about = "An over-promise is a buy that did not pay, and an under-promise a skip that would have. A call is \
        unscored while its outcome is unknown, and the 95% interval is given only when none is: scoring only what \
        was bought would flatter a rule.";
    let tables = [
        scorecard("How the calls turned out", about, &findings.scorecard),
        scorecard("The holdout models alone", "", &findings.holdout_scorecard),
        scorecard("The blind pairs alone", "", &findings.blind_scorecard),
        gates(&findings.forecast_gates),
    ];
    tables.into_iter().flatten().collect()
}

fn scorecard(title: &str, about: &str, scores: &[Score]) -> Option<Table> {
    let rows = scores.iter().map(|score| {
        let wilson = score
            .wilson_low
            .zip(score.wilson_high)
            .map(|(low, high)| words::interval(low, high) + "%");
        let bound = score.over_promise_bound.filter(|&bound| bound < 1.0);
        let missed = score.largest_missed_gain.map(|gain| format!("largest {}", words::gain(gain)));
        [
            Entry::new(words::rule(score.rule)).note(format!("at {}", words::delta(score.delta))),
            Entry::new(format!(
                "{} of {}",
                score.correct,
                score.decisions.saturating_sub(score.unscored)
            ))
            .note(wilson.unwrap_or_default()),
            Entry::new(score.buys),
            Entry::new(score.over_promises).note(
                bound
                    .map(|bound| format!("rate under {}", words::percent(bound)))
                    .unwrap_or_default(),
            ),
            Entry::new(score.under_promises).note(missed.unwrap_or_default()),
            Entry::maybe(Some(score.unscored).filter(|&unscored| unscored > 0)),
        ]
    });
    Table::new(
        title,
        about,
        ["Called by", "Right", "Buys", "Over-promises", "Under-promises", "Unscored"],
        rows,
    )
}

fn gates(gates: &[ForecastGate]) -> Option<Table> {
    let rows = gates.iter().map(|gate| {
        [
            Entry::new(format!("{:?}", gate.forecast))
                .note(format!("{:?} pairs", gate.scope).to_lowercase()),
            Entry::new(gate.cells),
            Entry::new(words::percent(gate.coverage)),
            Entry::new(words::percent(gate.within_noise)),
            Entry::new(words::points(gate.mean_miss))
                .note(format!("{} with its sign", words::gain(gate.mean_signed_miss))),
            Entry::new(words::gain(gate.largest_miss)),
        ]
    });
    Table::new(
        "How near the forecasts came",
        "Misses are in points, and a positive one is a forecast that was too low. Within noise means within two standard errors.",
        [
            "Forecast",
            "Measured cells",
            "Inside the 90% interval",
            "Within noise",
            "Mean miss",
            "Largest miss",
        ],
        rows,
    )
}

pub fn cells(campaign: &Campaign) -> Option<Table> {
    let rows = campaign.pairs.iter().flat_map(|pair| {
        pair.cells.iter().map(|cell| {
            let stderr = cell.stderr.map(|stderr| format!("± {}", words::points(stderr)));
            [
                pair.names(),
                Entry::new(words::budget(cell.budget)),
                Entry::new(cell.accuracy.map_or(format!("{:?}", cell.state), words::percent))
                    .note(stderr.unwrap_or_default()),
                Entry::maybe(cell.responses.map(words::count)),
                Entry::maybe(
                    cell.mean_thinking_tokens.map(|tokens| words::count(tokens.round() as u64)),
                ),
                Entry::maybe(cell.cap_hit_rate.map(words::percent)),
                Entry::maybe(cell.no_answer_rate.map(words::percent)),
                (cell.gpu_hours.filter(|&hours| hours > 0.0))
                    .map(|hours| {
                        Entry::new(words::hours(hours)).note(priced("", campaign.unit.money(hours)))
                    })
                    .unwrap_or_default(),
            ]
        })
    });
    Table::new(
        "Every cell",
        "A cell is a pair at one budget. Accuracy is given with its standard error.",
        [
            "Pair",
            "Budget",
            "Accuracy",
            "Responses",
            "Mean thinking",
            "Cut short",
            "No answer",
            "GPU-hours",
        ],
        rows,
    )
}

pub fn models(models: &[MeasuredModel]) -> Option<Table> {
    let row = |model: &MeasuredModel| {
        let FullSampling { temperature, top_p, top_k } = model.sampling;
        let start = |hash: &str| hash.chars().take(12).collect::<String>();
        [
            Entry::names(&model.name, ""),
            Entry::names(&model.source, ""),
            Entry::names(&start(model.revision.as_deref().unwrap_or_default()), ""),
            Entry::names(&start(&model.weights), ""),
            Entry::new(format!("{:?}", model.engine).to_lowercase()),
            Entry::new(temperature),
            Entry::new(top_p),
            Entry::new(top_k),
        ]
    };
    let columns =
        ["Model", "Source", "Revision", "Weights", "Engine", "Temperature", "Top-p", "Top-k"];
    Table::new("The models", "The status has the whole hashes.", columns, models.iter().map(row))
}

#[derive(Serialize)]
pub struct Freeze {
    pub about: String,
    pub sha256: String,
    pub command: String,
}

impl Freeze {
    /// The reader will paste the command into a shell, so only a legal name and hex digits go into it.
    pub fn new(freeze: &FreezeRef, name: &str) -> Self {
        let sha256: String = freeze.sha256.chars().filter(char::is_ascii_hexdigit).collect();
        let Some(time) = &freeze.frozen_at else {
            let about = "The forecasts were made from existing records. The same records and options give the same hash.";
            return Self {
                about: about.into(),
                sha256,
                command: "thinkcap analyze RECORDS…".into(),
            };
        };
        let campaign =
            if freeze.config_map.is_some() && is_name(name) { name } else { "MANIFEST.yaml" };
        let about = format!(
            "The forecasts and calls were frozen on {}, before this campaign ran any larger budget. The command \
             recomputes them from the stored responses, and fails on any difference.",
            time.0.strftime("%-d %B %Y at %H:%M UTC")
        );
        Self { about, command: format!("thinkcap verify {campaign} --sha256 {sha256}"), sha256 }
    }
}
