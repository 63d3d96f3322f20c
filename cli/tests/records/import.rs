//! `thinkcap import` on small logs in each harness's form.

use std::io::{Cursor, Write};
use std::sync::Arc;

use itertools::Itertools;
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::writer::SerializedFileWriter;
use serde_json::{Value, json};
use thinkcap_test_support::repo;

use crate::{Desk, pick};

const TIME: &str = "2026-01-02T03-04-05.678";

fn lines(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

/// Its tokenizer makes a token of each byte.
fn mini() -> String {
    repo("tests/fixtures/mini/model").display().to_string()
}

fn lm_eval_row(doc: u32, filter: &str, text: &str, found: &str, score: f64) -> Value {
    json!({
        "doc_id": doc, "target": "7", "resps": [[text]], "filtered_resps": [found], "filter": filter,
        "arguments": {"gen_args_0": {"arg_0": "3 + 4?", "arg_1": {"max_gen_toks": 12, "temperature": 0.6}}},
        "metrics": ["exact_match"], "exact_match": score,
    })
}

fn lm_eval(desk: &Desk) -> String {
    let texts = ["hm</think>=7", "zzzzzzzzzzz7"];
    let rows = [
        lm_eval_row(0, "strict", texts[0], "=7", 1.0),
        lm_eval_row(1, "strict", texts[1], "[invalid]", 0.0),
        lm_eval_row(0, "loose", texts[0], "7", 1.0),
        lm_eval_row(1, "loose", texts[1], "7", 1.0),
    ];
    let scores = json!({"sums_2": {"exact_match,strict": 0.5, "exact_match,loose": 0.75}});
    let results = json!({"results": scores, "configs": {}, "model_name": "m"});
    desk.write(&format!("results_{TIME}.json"), results.to_string());
    desk.write(&format!("samples_sums_2_{TIME}.jsonl"), lines(&rows)).display().to_string()
}

#[test]
fn lm_eval_gives_one_row_a_document_whichever_of_its_files_are_named() {
    let desk = Desk::new();
    let samples = lm_eval(&desk);
    let (rows, said) = desk.import(&[&samples, &format!("results_{TIME}.json"), "."]);
    let columns = "model,benchmark,item,sample,budget,thinking_tokens,correct,answered,extracted";
    assert_eq!(pick(&rows, columns), ["m,sums_2,0,0,12,,1,1,'=7", "m,sums_2,1,0,12,,0,0,"]);
    assert!(said.contains("--metric exact_match,loose, which gives 75.0%"), "{said}");
    assert!(said.contains("--tokenizer") && !said.contains("its harness recorded"), "{said}");

    let (rows, said) = desk.import(&[&samples, "--metric", "loose", "--budget", "high"]);
    assert_eq!(pick(&rows, "budget,correct"), ["high,1", "high,1"]);
    assert!(said.contains("its harness recorded 75.0%"), "{said}");
    assert!(desk.refusal(&["import", &samples, "--metric", "f1"]).contains("exact_match,strict"));
}

#[test]
fn a_tokenizer_counts_the_thinking_and_shows_what_reached_the_limit() {
    let desk = Desk::new();
    let (rows, _) = desk.import(&[&lm_eval(&desk), "--tokenizer", &mini()]);
    let found = pick(&rows, "thinking_tokens,answer_tokens,hit_cap,finished");
    assert_eq!(found, ["2,2,0,1", "12,0,1,0"]);
}

#[test]
fn partial_credit_needs_a_threshold_and_a_broken_line_is_named() {
    let desk = Desk::new();
    let rows = [1.0, 0.6].map(|score| lm_eval_row((score * 10.0) as u32, "none", "7", "7", score));
    desk.write("a.jsonl", lines(&rows));
    let error = desk.refusal(&["import", "a.jsonl"]);
    assert!(error.contains("a.jsonl: line 2") && error.contains("--threshold"), "{error}");
    assert_eq!(pick(&desk.import(&["a.jsonl", "--threshold", "0.7"]).0, "correct"), ["1", "0"]);
    desk.write("cut.jsonl", format!("{}\n{{\"doc_id\": 1, \"res", rows[0]));
    assert!(desk.refusal(&["import", "cut.jsonl"]).contains("cut.jsonl: line 2"));
    desk.write("records.csv", "model,item\na,1\n");
    assert!(desk.refusal(&["import", "records.csv"]).contains("samples_*.jsonl"));
}

fn reply(thinking: u32, stop: &str) -> Value {
    json!({
        "choices": [{"message": {"role": "assistant", "content": "B"}, "stop_reason": stop}],
        "usage": {"output_tokens": thinking + 3, "reasoning_tokens": thinking},
    })
}

#[test]
fn inspect_reads_alike_from_its_archive_and_from_its_json() {
    let header = json!({
        "version": 2, "status": "success",
        "eval": {"eval_id": "x", "task": "evals/quiz", "model": "m", "model_generate_config": {"max_tokens": 99}},
        "plan": {"config": {"reasoning_effort": "low"}},
        "results": {"scores": [{"name": "z", "metrics": {"accuracy": {"value": "@NaN"}}}]},
    });
    let sample = |id: &str, epoch: u32, value: &str, stop: &str| {
        let scores = json!({"@z": {"value": value, "answer": "B"}, "a": {"value": 0.5}});
        json!({"id": id, "epoch": epoch, "output": reply(10 * epoch, stop), "scores": scores})
    };
    let failed = json!({"id": "r", "epoch": 1, "error": {"message": "timeout"}});
    let samples = [sample("q", 1, "C", "stop"), sample("q", 2, "I", "max_tokens"), failed];
    // Python writes NaN, and the first scorer need not be the first in the alphabet.
    let text = |value: &Value| value.to_string().replace("\"@NaN\"", "NaN").replace("@z", "z");

    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Zstd);
    let names = ["samples/q_epoch_1.json", "samples/q_epoch_2.json", "samples/r_epoch_1.json"];
    for (name, document) in names.iter().zip(&samples).rev().chain([(&"header.json", &header)]) {
        zip.start_file(name, options).unwrap();
        zip.write_all(text(document).as_bytes()).unwrap();
    }
    let (desk, archive) = (Desk::new(), zip.finish().unwrap().into_inner());
    desk.write("log.eval", &archive);
    let (header, samples) = (text(&header), samples.iter().map(text).join(","));
    let open = header.strip_suffix('}').unwrap();
    desk.write("log.json", format!("{open}, \"samples\": [{samples}], \"reductions\": []}}"));

    for logs in [&["log.eval"][..], &["log.json"], &["log.eval", "log.json"]] {
        let (rows, said) = desk.import(&[logs, &["--budget", "5"]].concat());
        let columns =
            "benchmark,item,sample,budget,thinking_tokens,answer_tokens,hit_cap,finished,correct";
        assert_eq!(pick(&rows, columns), ["quiz,q,0,low,10,3,,1,1", "quiz,q,1,low,20,3,,0,0"]);
        assert!(
            said.contains("without a score") && said.contains("--budget is not used"),
            "{said}"
        );
    }
    desk.write("cut.eval", &archive[..archive.len() / 2]);
    assert!(desk.refusal(&["import", "cut.eval"]).contains("no whole archive"));
}

#[test]
fn evalscope_joins_on_the_index_and_keeps_subsets_apart() {
    let desk = Desk::new();
    desk.write("run/configs/task_config.yaml", "generation_config:\n  max_tokens: 500\n");
    let review = |index: u32, acc: u32| {
        let score = json!({"value": {"acc": acc}, "extracted_prediction": "4"});
        json!({"index": index, "sample_score": {"score": score, "group_id": index / 2}})
    };
    for subset in ["easy", "hard"] {
        let replies =
            [0, 1].map(|at| json!({"index": at, "model_output": reply(100 + at, "stop")}));
        desk.write(&format!("run/predictions/m/sums_{subset}.jsonl"), lines(&replies));
        let reviews = [review(0, 1), review(1, 1), review(0, 0)];
        desk.write(&format!("run/reviews/m/sums_{subset}.jsonl"), lines(&reviews));
    }
    let (rows, _) = desk.import(&["run/predictions/m/sums_easy.jsonl"]);
    let columns = "model,benchmark,item,sample,budget,thinking_tokens,hit_cap,correct";
    assert_eq!(
        pick(&rows, columns),
        ["m,sums_easy,0,0,500,101,0,1", "m,sums_easy,0,1,500,100,0,0"]
    );
    let (rows, _) = desk.import(&["run", "--benchmark", "sums"]);
    assert_eq!(
        pick(&rows, "item").into_iter().dedup().collect_vec(),
        ["sums_easy/0", "sums_hard/0"]
    );
}

#[test]
fn nemo_skills_has_a_file_for_each_sample() {
    let desk = Desk::new();
    let line = |tokens: u32, verdict: &str| {
        let judgement = format!("Judgement: Yes would be hasty.\n**Judgement**: {verdict}");
        json!({"num_generated_tokens": tokens, "symbolic_correct": false, "judgement": judgement})
    };
    desk.write("hle/output-rs10.jsonl", lines(&[line(3, "No"), line(64, "No")]));
    desk.write("hle/output-rs2.jsonl", lines(&[line(1, "Yes"), line(2, "No")]));
    let (rows, _) = desk.import(&["hle", "--model", "m", "--budget", "64"]);
    let found = pick(&rows, "benchmark,item,sample,thinking_tokens,finished,correct");
    assert_eq!(found, ["hle,0,0,1,,1", "hle,1,0,2,,0", "hle,0,1,3,,0", "hle,1,1,64,0,0"]);
}

/// The table reader gives a nested value as its JSON text, so text columns stand in for nested ones.
fn parquet(columns: [(&str, Vec<Value>); 3]) -> Vec<u8> {
    let fields =
        columns.iter().map(|(name, _)| format!("required binary {name} (STRING);")).join("");
    let schema = parquet::schema::parser::parse_message_type(&format!("message m {{{fields}}}"));
    let mut file =
        SerializedFileWriter::new(Vec::new(), Arc::new(schema.unwrap()), Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for (_, values) in columns {
        let texts = values.iter().map(|value| ByteArray::from(&*value.to_string())).collect_vec();
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<ByteArrayType>().write_batch(&texts, None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn lighteval_keeps_its_count_of_right_samples_and_our_grader_places_them() {
    let desk = Desk::new();
    let response =
        json!({"text": ["\\boxed{3}", "\\boxed{0.5}"], "output_tokens": [[1, 2, 3], [4]]});
    let docs = ["4", "9"].map(|id| json!({"id": id, "choices": ["\\frac{1}{2}"], "gold_index": 0}));
    let metrics = [0.5, 1.0].map(|share| json!({"avg@n:n=2": share, "maj@n:n=2": 1}));
    let details =
        [("doc", docs.into()), ("metric", metrics.into()), ("model_response", vec![response; 2])];
    desk.write(
        &format!("out/details/org/m/{TIME}/details_aime25|0_{TIME}.parquet"),
        parquet(details),
    );
    let config = json!({"model_config": {"generation_parameters": {"max_new_tokens": 3}}});
    let results = json!({"config_general": config, "results": {"aime25|0": {"avg@n:n=2": 0.75}}});
    desk.write(&format!("out/results/org/m/results_{TIME}.json"), results.to_string());
    let (rows, said) = desk.import(&["out"]);
    assert_eq!(pick(&rows, "model,benchmark,budget")[0], "org/m,aime25,3");
    let found = pick(&rows, "item,sample,thinking_tokens,hit_cap,correct");
    assert_eq!(found, ["4,0,3,1,0", "4,1,1,0,1", "9,0,3,1,1", "9,1,1,0,1"]);
    assert!(said.contains("finds another") && !said.contains("its harness recorded"), "{said}");
    let error = desk.refusal(&["import", "out", "--metric", "maj@n:n=2"]);
    assert!(error.contains("row 1") && error.contains("one score for 2"), "{error}");
}
