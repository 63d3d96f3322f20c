//! A campaign of a real chat model on code and on text.

use serde_json::{Value, json};
use thinkcap_crds::{CampaignStatus, condition};

/// The spec's part. Its sources are the files of `tests/fixtures/tasks`, in a folder `tasks`.
pub fn code_and_text() -> Value {
    let model = "HuggingFaceTB/SmolLM2-135M-Instruct";
    json!({
        "models": [{"name": "smollm2", "source": model, "thinking": {"style": "Prompted"}}],
        "benchmarks": [
            {"name": "functions", "source": "tasks/functions.jsonl", "seeds": 1},
            {"name": "capitals", "source": "tasks/capitals.csv", "seeds": 1,
             "prompt": "What is the capital of {country}?", "system": "Be brief."},
        ],
        "budgets": {"probe": [0, 8, 16], "targets": [24], "answerTokens": 64},
        "purchase": "All",
    })
}

/// The model gets some of each task right, and cannot guess the number that one function asks for.
pub fn assert_code_and_text_are_graded(status: &CampaignStatus) {
    assert!(status.holds(condition::DECIDED));
    for (benchmark, most) in [("functions", 0.75), ("capitals", 1.0)] {
        let cells = status.cells.iter().filter(|cell| cell.benchmark == benchmark);
        let best = cells.map(|cell| cell.accuracy.unwrap()).fold(0.0, f64::max);
        assert!(best > 0.0 && best <= most, "{benchmark}: {best}");
    }
}
