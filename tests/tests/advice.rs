//! The status, the terminal, the page and the Markdown give one advice and one set of figures.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use thinkcap_campaign::{Activity, Campaign, Plan, Platform, Results, Spend};
use thinkcap_crds::{AdviceCall, CampaignSpec, CampaignStatus, Purchase};
use thinkcap_report::{html, markdown, terminal};
use thinkcap_tests::{Pretend, grid, merged};

const PURCHASES: [Purchase; 5] =
    [Purchase::None, Purchase::Rule, Purchase::Scout, Purchase::Estimate, Purchase::All];
const CALLS: [&str; 3] = ["Buy", "Skip", "Unsure"];
const PRICE: f64 = 2.5;

/// Every status that the campaign has from its freeze to its end.
fn statuses(spec: &CampaignSpec, mut workers: Pretend) -> Vec<CampaignStatus> {
    let (mut results, mut spend, mut freeze) = (Results::default(), Spend::default(), None);
    let mut statuses = Vec::new();
    loop {
        let campaign = Campaign {
            spec,
            results: &results,
            spend: &spend,
            freeze: freeze.as_ref(),
            frozen_in_status: true,
            platform: Platform::Machine,
        };
        let (plan, idle) = (campaign.plan(), Activity::idle(jiff::Timestamp::UNIX_EPOCH));
        statuses.extend(freeze.is_some().then(|| campaign.status(&plan, &idle, None)));
        for task in plan.tasks() {
            results.record(spec, task, &[workers.work(spec, task, 0)]).unwrap();
            spend.charge(task, f64::from(task.gpus(spec)) * 4321.0);
        }
        match plan {
            Plan::Freeze(made) => freeze = Some(*made),
            Plan::Run(_) => {}
            Plan::Done => return statuses,
            Plan::Hold(hold) => panic!("{hold:?}"),
        }
    }
}

/// The calls and numbers of a text, in order. Markup and thousands' separators do not count.
fn figures(text: &str) -> Vec<String> {
    let text =
        text.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text)).join(" ");
    let text = text.replace("..", " ").replace(',', "").replace('−', "-");
    let words = text.split(|c: char| !(c.is_alphanumeric() || ".-".contains(c)));
    let is_figure = |word: &&str| {
        CALLS.contains(word) || word.trim_end_matches(['k', 'M']).parse::<f64>().is_ok()
    };
    words.filter(is_figure).map(str::to_owned).collect()
}

/// The figures of each row after this title that begins with a budget and a call.
fn rows(text: &str, title: &str, row_end: &str) -> Vec<Vec<String>> {
    let rows = text.split_once(title).unwrap().1.split(row_end).map(figures);
    rows.filter(|row| row.len() > 2 && row[0].parse::<u32>().is_ok() && CALLS.contains(&&*row[1]))
        .collect()
}

fn check(status: &CampaignStatus) {
    let (text, page, comment) =
        (terminal::status(status), html(status, "c", &[]), markdown(status, "c", &[]));
    let decisions = &status.findings.decisions;
    let (title, on_terminal) = ("What to buy and what to skip", rows(&text, "BUDGET", "\n"));
    let in_comment = rows(&comment, title, "\n");
    assert_eq!(rows(&page, title, "</tr>")[..decisions.len()], in_comment);
    for ((target, shown), on_terminal) in decisions.iter().zip_eq(in_comment).zip_eq(on_terminal) {
        let (advice, expected) = (target.advice.unwrap(), target.expected.unwrap());
        assert!(shown.iter().all(|figure| on_terminal.contains(figure)), "{shown:?} in\n{text}");

        assert_eq!(shown[..2], [target.budget.to_string(), format!("{:?}", advice.call)]);
        let fractions = [Some(expected.accuracy), expected.low, expected.high, Some(expected.gain)];
        for (fraction, shown) in fractions.into_iter().flatten().zip(&shown[2..]) {
            assert!((shown.parse::<f64>().unwrap() - 100.0 * fraction).abs() < 0.051, "{target:?}");
        }
        if let Some(hours) = target.measured_cost.or(target.remaining_cost).unwrap().gpu_hours {
            assert!((shown.last().unwrap().parse::<f64>().unwrap() - hours * PRICE).abs() < 0.006);
        }
        assert_eq!(advice.cost_to_settle.is_some(), advice.call == AdviceCall::Unsure);
    }

    let count = |call| decisions.iter().filter(|d| d.advice.unwrap().call == call).count();
    let verdict = status.verdict.as_ref().unwrap();
    let counts = format!("{} Buy, {} Skip", count(AdviceCall::Buy), count(AdviceCall::Skip));
    assert!(verdict.starts_with(&counts) && text.contains(verdict));
    let headline = comment.lines().next().unwrap().trim_start_matches("## ");
    assert!(text.lines().contains(&headline) && page.contains(&format!("<h1>{headline}</h1>")));
    assert_eq!(headline.starts_with("Buy"), count(AdviceCall::Buy) > 0);
    assert_eq!(headline.starts_with("Skip"), count(AdviceCall::Skip) == decisions.len());

    for total in comment.lines().filter_map(|line| line.strip_prefix("- ")) {
        let (label, rest) = total.split_once(": **").unwrap();
        let on_page = page.split_once(&format!("<dt>{label}</dt>")).unwrap().1;
        assert_eq!(figures(on_page.split_once("</dd>").unwrap().0), figures(rest));
        assert!(text.contains(&format!("{label}: {}", rest.split("**").next().unwrap())));
    }
    if decisions.iter().all(|target| target.measured_cost.is_some()) {
        assert!(count(AdviceCall::Unsure) == 0 && !comment.contains("The Skips save"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), cases: 24, failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_output_gives_the_statuss_advice_and_figures_for_every_purchase(
        (items, seeds) in (1..40_u32, 1..12_u32),
        top in prop::sample::select(vec![64_u32, 4096]),
        targets in prop::sample::subsequence(vec![2, 3, 4, 8], 1..=3),
        delta in prop::sample::select(vec![0.02, 0.1, 0.3]),
        (gpus, shared, approved) in (0..2, prop::bool::weighted(0.8), any::<bool>()),
    ) {
        let targets = targets.iter().map(|times| times * top).collect_vec();
        let benchmarks = ["long".into(), "short".into()];
        let spec = merged(grid(&[], &benchmarks, &[top / 4, top / 2, top], &targets), json!({
            "models": [{"name": "m", "source": "m", "gpus": gpus}],
            "traces": if shared { "Shared" } else { "Independent" },
            "approved": &[json!({"model": "m", "benchmark": "long", "budget": targets[0]})][..approved.into()],
            "rule": {"deltas": [delta]},
            "execution": {"gpuHourPrice": PRICE},
        }));
        let spec: CampaignSpec = serde_json::from_value(spec).unwrap();
        for spec in PURCHASES.map(|purchase| CampaignSpec { purchase, ..spec.clone() }) {
            if spec.validate().is_ok() {
                statuses(&spec, Pretend::new(items, seeds)).iter().for_each(check);
            }
        }
    }
}
