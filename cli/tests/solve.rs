//! The tool, run as users run it.

mod common;

use std::fs;
use std::path::Path;

use serde_json::Value;

use common::{folder_with, run};

/// The numbers of a Matrix Market array, after its size line.
fn numbers(path: &Path) -> Vec<f64> {
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().filter(|line| !line.starts_with('%')).skip(1);
    lines.flat_map(str::split_whitespace).map(|word| word.parse().unwrap()).collect()
}

#[test]
fn the_report_has_every_field() {
    let folder = folder_with(&[]);
    let (status, json, _) =
        run(folder.path(), "solve --poisson 2 --context host --output x.mtx", &[]);
    assert_eq!(
        (status, &json["status"], &json["iterations"], &json["ranks"]),
        (0, &"converged".into(), &1.into(), &1.into())
    );
    assert!(
        json["residual"].as_f64().unwrap() <= 1e-8
            && json["context"].as_str().unwrap().starts_with("host")
    );
    assert!(json["setup_seconds"].is_f64() && json["solve_seconds"].is_f64());
    // Each of the 8 points has 3 neighbours, so (6 − 3)·x = 1.
    let x = numbers(&folder.path().join("x.mtx"));
    assert!(x.len() == 8 && x.iter().all(|x| (3.0 * x - 1.0).abs() < 1e-14), "{x:?}");
}

#[test]
fn a_complex_right_hand_side_makes_a_complex_solve() {
    let rhs = "%%MatrixMarket matrix array complex general\n2 1\n5 4\n4 1\n";
    let folder = folder_with(&[("a.mtx", "2 2 4\n1 1 4\n1 2 1\n2 1 1\n2 2 3\n"), ("b.mtx", rhs)]);
    let choices = [
        ("cg", "none"),
        ("cg", "jacobi"),
        ("minres", "amg"),
        ("gmres", "ilu"),
        ("bicgstab", "none"),
        ("auto", "auto"),
        ("auto", "ic"),
        ("cholesky", "auto"),
        ("mixed", "auto"),
        ("least-squares", "auto"),
    ];
    for (solver, precond) in choices {
        let line = format!(
            "solve a.mtx --rhs b.mtx --output x.mtx --solver {solver} --precond {precond} --tol 1e-13"
        );
        assert_eq!(run(folder.path(), &line, &[]).0, 0);
        let x = numbers(&folder.path().join("x.mtx"));
        assert!(
            x.len() == 4 && x.iter().zip([1.0, 1.0, 1.0, 0.0]).all(|(x, y)| (x - y).abs() < 1e-12),
            "{x:?}"
        );
    }
}

#[test]
fn a_solve_that_fails_exits_with_1_and_keeps_the_old_output() {
    let folder =
        folder_with(&[("x.mtx", "old"), ("skew.mtx", "2 2 4\n1 1 1\n1 2 9\n2 1 -9\n2 2 1\n")]);
    let (status, json, _) =
        run(folder.path(), "solve --poisson 9 --max-iter 3 --output x.mtx", &[]);
    assert_eq!(
        (status, &json["status"], &json["iterations"]),
        (1, &"limit reached".into(), &3.into())
    );
    assert!(fs::read_to_string(folder.path().join("x.mtx")).unwrap().ends_with("old"));
    let (status, json, _) = run(folder.path(), "solve skew.mtx --solver cg", &[]);
    assert!(status == 1 && json["cause"].as_str().unwrap().contains("not symmetric"), "{json}");
}

#[test]
fn the_default_says_what_it_tried_and_draws_it() {
    // Its diagonal is positive, but it is not definite.
    let rows =
        (1..=400).map(|i| format!("{i} {i} 0.7\n{i} {next} 1\n{next} {i} 1\n", next = i % 400 + 1));
    let matrix = format!("400 400 1200\n{}", String::from_iter(rows));
    let folder = folder_with(&[
        ("a<&>.mtx", &matrix),
        ("b.mtx", "400 1 1\n7 1 1\n"),
        ("hole.mtx", "2 2 1\n1 1 2\n"),
    ]);
    let (status, json, _) =
        run(folder.path(), "solve a<&>.mtx --rhs b.mtx --context host --plot p.svg", &[]);
    let tried = Vec::from_iter(
        json["attempts"].as_array().unwrap().iter().map(|attempt| &attempt["solver"]),
    );
    assert!(status == 0 && json["solver"] == "lu" && tried == ["cg", "cholesky", "lu"], "{json}");
    let drawing = fs::read_to_string(folder.path().join("p.svg")).unwrap();
    assert!(
        drawing.contains("a&lt;&amp;&gt;.mtx") && drawing.contains("lu: converged"),
        "{drawing}"
    );
    assert_eq!(drawing.matches("<polyline").count(), 2);

    let (status, json, _) = run(folder.path(), "solve hole.mtx", &[]);
    assert!(status == 1 && json["cause"].as_str().unwrap().contains("singular"), "{json}");
}

#[test]
fn bad_input_exits_with_2_and_names_the_cause() {
    let folder = folder_with(&[
        ("one.mtx", "1 1 1\n1 1 2\n"),
        ("wide.mtx", "1 2 1\n1 1 2\n"),
        ("word.mtx", "2 2 2\n1 1 2\n2 2 two\n"),
        ("nan.mtx", "1 1 1\n1 1 nan\n"),
        ("hole.mtx", "2 2 1\n1 1 2\n"),
        ("huge.mtx", "9000000000 9000000000 1\n1 1 2\n"),
    ]);
    for (line, words) in [
        ("solve", "required"),
        ("solve one.mtx --poisson 3", "cannot be used with"),
        ("solve missing.mtx", "missing.mtx"),
        ("solve wide.mtx", "square"),
        ("solve word.mtx", "word.mtx, line 4"),
        ("solve nan.mtx", "NaN in row 1"),
        ("solve hole.mtx --precond jacobi", "diagonal entry of row 2;"),
        ("solve one.mtx --output ./one.mtx", "replace the input"),
        ("solve --poisson 1 --rhs one.mtx --output one.mtx", "replace the input"),
        ("solve one.mtx --output /dev/stdout", "--json"),
        ("solve huge.mtx", "past the limit"),
        ("solve one.mtx --rhs wide.mtx", "right-hand side of length 1"),
        ("solve one.mtx --rhs nan.mtx", "right-hand side"),
        ("solve one.mtx --output nowhere/x.mtx", "nowhere"),
        ("solve hole.mtx --solver lu", "singular"),
        ("solve one.mtx --solver lu --precond amg", "does not take"),
        ("solve one.mtx --solver newton", "bicgstab"),
        ("solve one.mtx --plot one.mtx", "replace the input"),
        ("solve one.mtx --tol -1", "--tol"),
        ("solve one.mtx --context cuda:999", "not available"),
        ("solve one.mtx --context tpu", "tpu"),
        ("solve --poisson 0", "positive"),
        ("solve --poisson 99999999", "past the limit"),
    ] {
        let (status, json, error) = run(folder.path(), line, &[]);
        assert!(
            status == 2 && json["status"] == "error" && error.contains(words),
            "{line}: {status}, {error}"
        );
    }
}

#[test]
fn bad_settings_and_a_launcher_without_mpi_are_refused() {
    for setting in
        [("RELAMA_THREADS", "many"), ("RELAMA_ISA", "mmx"), ("OMPI_COMM_WORLD_SIZE", "4")]
    {
        let (status, _, error) = run(Path::new("."), "solve --poisson 2", &[setting]);
        assert!(status == 2 && error.contains(setting.0), "{error}");
    }
}

#[cfg(feature = "mpi")]
#[test]
fn several_ranks_print_one_report_and_write_the_same_answer() {
    let folder = folder_with(&[("word.mtx", "2 2 2\n1 1 2\n2 2 two\n")]);
    let on_three_ranks = |line| common::run_on_ranks(3, folder.path(), line);
    let (_, alone, _) = run(folder.path(), "solve --poisson 7 --solver cg --output alone.mtx", &[]);
    let (status, json, _) = on_three_ranks("solve --poisson 7 --solver cg --output shared.mtx");
    assert_eq!((status, &json["ranks"], &json["iterations"]), (0, &3.into(), &alone["iterations"]));
    let [alone, shared] =
        ["alone.mtx", "shared.mtx"].map(|name| numbers(&folder.path().join(name)));
    assert!(shared.len() == 343 && alone.iter().zip(shared).all(|(a, b)| (a - b).abs() < 1e-12));

    assert_eq!(on_three_ranks("solve --poisson 7 --rhs alone.mtx --max-iter 2").0, 1);
    let (status, _, error) = on_three_ranks("solve word.mtx");
    assert!(status == 2 && error.matches("word.mtx, line 4").count() == 1, "{error}");
}

#[test]
fn devices_lists_every_kind_with_a_name_or_a_remedy() {
    let (status, json, error) = run(Path::new("."), "devices", &[]);
    // A panic that is caught would still be printed, and would end a build with `panic = "abort"`.
    assert!(status == 0 && !error.contains("panicked"), "{error}");
    let host = &json["contexts"][0]["groups"]["f64"]["blas3"];
    assert!(
        host["native"].as_array().unwrap().contains(&"lu".into())
            && host["fallback"] == Value::Array(vec![]),
        "{host}"
    );
    for kind in ["host", "cuda", "opencl", "sycl"] {
        let entry = json["contexts"]
            .as_array()
            .unwrap()
            .iter()
            .find(|entry| entry["id"].as_str().unwrap().starts_with(kind))
            .unwrap();
        let text = entry[if entry["available"] == true { "name" } else { "remedy" }].as_str();
        assert!(text.is_some_and(|text| !text.is_empty()), "{entry}");
    }
}
