//! The same rows, however they were saved.

use std::io::Write;
use std::path::Path;

use thinkcap_error::Permanent;
use thinkcap_inputs::table::Table;

/// Each row's place, `question` and `answer`.
fn read_file(path: &Path) -> anyhow::Result<Vec<[String; 3]>> {
    let mut table = Table::open(path, &["question", "answer"])?;
    let (question, answer) = (table.require("question")?, table.require("answer")?);
    let mut rows = Vec::new();
    while let Some(row) = table.next_row()? {
        rows.push([row.place().to_string(), row.text(&question).into(), row.text(&answer).into()]);
    }
    Ok(rows)
}

fn with_file<T>(name: &str, bytes: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), bytes).unwrap();
    read(&folder.path().join(name))
}

#[track_caller]
fn assert_same(name: &str, bytes: impl AsRef<[u8]>) {
    let shown = String::from_utf8_lossy(bytes.as_ref()).into_owned();
    let rows = with_file(name, bytes, read_file).expect(&shown);
    let cells: Vec<_> = rows.iter().map(|row| &row[1..]).collect();
    assert_eq!(cells, [["é, \"b\"\nc", "1"], ["d", "2.50"]], "{shown}");
}

#[track_caller]
fn assert_refused(name: &str, bytes: impl AsRef<[u8]>, parts: &[&str]) {
    let error = with_file(name, bytes, read_file).expect_err(parts[0]);
    let message = format!("{error:#}");
    assert!(error.is::<Permanent>() && message.contains(name), "{message}");
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} not in: {message}");
}

const CSV: &str = "question,answer\n\"é, \"\"b\"\"\nc\",1\nd,2.50\n";
const FIRST: &str = r#"{"question": "é, \"b\"\nc", "answer": 1}"#;
const SECOND: &str = r#"{"answer": 2.50, "question": "d"}"#;

#[test]
fn delimited_text_reads_the_same_in_every_dialect() {
    let separated = |by: &str| CSV.replace(',', by).replace(&format!("é{by} "), "é, ");
    for text in [
        CSV.trim_end().to_owned(),
        CSV.replace('\n', "\r\n"),
        CSV.replace('\n', "\r"),
        separated(";"),
        separated("\t"),
        separated("|"),
        format!("\u{feff}{CSV}"),
        format!("sep=;\n{}", separated(";")),
        format!("\"Answer, report\n\n# question\n{CSV}"),
        CSV.replace("question,answer", " Question ,ANSWER,"),
        CSV.replace("d,", "\n   \n,\nd,") + ",,\n\n",
        CSV.replace("d,", "question,answer\nd,"),
        "answer, question\n1, \"é, \"\"b\"\"\nc\" \n2.50, d\n".to_owned(),
        ",question,answer,note\n0,\"é, \"\"b\"\"\nc\",1\n1,d,2.50,x\n".to_owned(),
    ] {
        assert_same("a.csv", text);
    }
    let utf16 = format!("\u{feff}{}", separated("\t"));
    assert_same("a.txt", utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
}

#[test]
fn json_reads_the_same_in_every_shape() {
    for text in [
        format!("{FIRST}\n{SECOND}"),
        format!("\u{feff}\r\n{FIRST}\r\n  \r\n{SECOND}\r\n"),
        format!("[{FIRST},\n{SECOND},\n]"),
        format!("{FIRST}{}", SECOND.replace(", ", ",\n")),
        format!("{FIRST}\n{}", SECOND.replace("\"answer", "\"level\": NaN, \"Answer")),
        format!(r#"{{"version": 1, "tags": ["x"], "data": [{FIRST}, {SECOND}]}}"#),
        format!(r#"{{"x": {FIRST}, "y": {SECOND}}}"#),
        r#"{"question": {"0": "é, \"b\"\nc", "1": "d"}, "answer": {"0": 1, "1": 2.50}}"#.to_owned(),
        r#"{"question": ["é, \"b\"\nc", "d"], "answer": [1, 2.50]}"#.to_owned(),
    ] {
        assert_same("a.json", &text);
        assert_same("unnamed", &text);
    }
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    write!(gzip, "{FIRST}\n{SECOND}").unwrap();
    assert_same("a.jsonl.gz", gzip.finish().unwrap());
}

#[test]
fn parquet_reads_the_same_and_a_damaged_file_is_refused() {
    let bytes = include_bytes!("data/rows.parquet");
    assert_same("a.parquet", bytes);
    assert_refused("a.parquet", &bytes[..bytes.len() / 2], &["Parquet"]);
}

#[test]
fn a_row_is_placed_at_the_line_where_it_starts() {
    let places = |name, text: String| -> Vec<_> {
        with_file(name, text, read_file).unwrap().into_iter().map(|[place, ..]| place).collect()
    };
    let spaced = format!("title\n\n{}", CSV.replace("d,", "\n\nd,"));
    assert_eq!(places("a.csv", spaced.replace('\n', "\r\n")), ["line 4", "line 8"]);
    assert_eq!(places("a.json", format!("[\n{FIRST},\n\n{SECOND}]")), ["line 2", "line 4"]);
}

#[test]
fn what_would_be_misread_is_refused_by_line() {
    assert_refused("a.csv", "answer,question\n1,\"open\n2,b\n", &["line 2", "never closed"]);
    assert_refused("a.tsv", "question\tanswer\n\"So\" he said\t1\n", &["line 2", "closing quote"]);
    assert_refused("a.csv", "question,answer,\na,1,\nb,1,000\n", &["line 3", "3 cells"]);
    assert_refused("a.csv", b"question,answer\na,1\ncaf\xe9,2\n", &["line 3", "UTF-8"]);
    assert_refused("a.csv", "question,answer,answer\na,1,2\n", &["columns 2 and 3"]);
    assert_refused("a.jsonl", format!("{FIRST}\n{{\"question\": \"cut\n{SECOND}"), &["line 2"]);
    assert_refused("a.jsonl", format!("{FIRST}\n// note\n"), &["line 2", "// note"]);
    assert_refused("a.jsonl", r#"{"question": "a", "answer": 1, "answer": 2}"#, &["twice"]);
    assert_refused("a.json", format!("[{FIRST},"), &["cut off"]);
}

#[test]
fn a_file_that_is_no_table_says_what_it_is() {
    assert_refused("a.csv", "", &["no rows"]);
    assert_refused("a.csv", "question,answer\n", &["no rows"]);
    assert_refused("a.csv", "q;a\n1;2\n", &["no column \"question\"", "\"q\", \"a\""]);
    assert_refused("a.xlsx", b"PK\x03\x04", &["workbook"]);
    assert_refused("a.parquet", "version https://git-lfs.github.com/spec/v1\n", &["git lfs pull"]);
    assert!(read_file("absent.csv".as_ref()).unwrap_err().is::<Permanent>());
}

#[test]
fn nested_values_long_numbers_and_late_keys_are_kept() {
    let text = format!(
        "{{\"a\": [{{\"b\": 123456789012345678901234567890}}], \"deep\": {}{}}}\n{{\"late\": true}}",
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    with_file("a.jsonl", text, |path| {
        let mut table = Table::open(path, &["a.0.b", "late"]).unwrap();
        assert!(table.find("a.1.b").unwrap().is_none());
        let columns = [table.require("a.0.b").unwrap(), table.optional("late").unwrap()];
        for expected in [["123456789012345678901234567890", ""], ["", "true"]] {
            let row = table.next_row().unwrap().unwrap();
            assert_eq!(columns.each_ref().map(|column| row.text(column)), expected);
        }
    });
}
