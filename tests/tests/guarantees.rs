use thinkcap_tests::{Run, repo};

#[tokio::test]
async fn every_test_that_the_guarantees_name_exists() {
    let page = std::fs::read_to_string(repo("docs/guarantees.md")).unwrap();
    let quoted = page.split('`').skip(1).step_by(2);
    let tests: Vec<_> = quoted.filter(|name| name.matches('_').count() > 3).collect();
    assert!(tests.len() > 30);
    let grep = Run::new("grep").args(["-rhoE", "--include=*.rs", r"fn \w+\("]);
    let functions = grep.args(["tests", "operator", "worker", "store"]).ok().await;
    for test in tests {
        assert!(functions.contains(&format!("fn {test}(")), "no test is named {test}");
    }
}
