//! Real logs import to the scores that their harnesses recorded.

use itertools::Itertools;
use thinkcap_test_support::shared_data;

use crate::{Desk, pick};

#[test]
fn each_public_log_has_its_own_score() {
    let Some(logs) = shared_data("logs") else { return };
    let gsm8k = "lm-eval/samples_gsm8k_2026-05-17T13-25-31.291152.jsonl";
    let popularity = "inspect/2025-09-15T15-04-34-04-00_popularity_CuCFPdqnwXupUkxp69nJ2a.eval";
    let mmlu = "inspect/2026-01-09T18-27-59+00-00_mmlu-0-shot_AaMwC64MK8EccYgfhUqy3n.eval";
    let expected = [
        (gsm8k, "", 5, 100, "gsm8k,16384"),
        (gsm8k, "flexible-extract", 88, 100, "gsm8k,16384"),
        ("lm-eval/results_2026-05-17T13-46-45.522874.json", "", 18, 30, "aime24_chat,16384"),
        ("lm-eval/results_2026-05-17T13-55-45.807443.json", "", 77, 164, "humaneval_chat,16384"),
        (popularity, "", 30, 50, "popularity,uncapped"),
        (mmlu, "", 0, 1, "mmlu_0_shot,16"),
        ("inspect/data_arc_qwen.json", "", 1, 3, "arc_easy,uncapped"),
        ("lighteval", "", 0, 960, "aime24,uncapped"),
        ("lighteval", "extractive_match", 0, 30, "aime24,uncapped"),
        ("nemo-skills/gpqa", "", 8, 16, "gpqa,uncapped"),
    ];
    for (log, metric, right, responses, names) in expected {
        let log = logs.join(log).display().to_string();
        let args = [&log, "--metric", metric];
        let (rows, said) = Desk::new().import(&args[..if metric.is_empty() { 1 } else { 3 }]);
        let found = pick(&rows, "correct").iter().filter(|correct| *correct == "1").count();
        assert_eq!((found, rows.len()), (right, responses), "{log}");
        assert!(pick(&rows, "benchmark,budget").iter().all(|found| found == names), "{log}");
        assert!(pick(&rows, "item,sample").iter().all_unique(), "{log}");
        assert!(!said.contains("its harness recorded"), "{said}");
    }
}

#[test]
fn public_logs_keep_their_own_token_counts() {
    let Some(logs) = shared_data("logs") else { return };
    let (rows, _) = Desk::new().import(&[logs.to_str().unwrap()]);
    let of = |name: &str| rows.iter().filter(|row| row["benchmark"] == name).cloned().collect_vec();
    let tokens = pick(&of("popularity"), "thinking_tokens");
    assert_eq!(tokens.iter().map(|count| count.parse::<u32>().unwrap()).sum::<u32>(), 12_416);
    let joined = pick(&of("math_500_Level 2"), "item,thinking_tokens,answer_tokens,extracted");
    assert!(joined.len() == 64 && joined.contains(&"18,467,239,40_9".into()), "{joined:?}");
}
