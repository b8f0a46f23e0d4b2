//! The examples, each of which checks itself. As modules they share this program's compiled code.
#![allow(dead_code, clippy::duplicate_mod)]

#[path = "../../examples/each.rs"]
mod each;
#[path = "../../examples/finite_elements.rs"]
mod finite_elements;
#[path = "../../examples/graph.rs"]
mod graph;
#[path = "../../examples/invert.rs"]
mod invert;
#[path = "../../examples/new_context.rs"]
mod new_context;
#[path = "../../examples/new_method.rs"]
mod new_method;
#[path = "../../examples/override_slot.rs"]
mod override_slot;
#[path = "../../examples/prefetch.rs"]
mod prefetch;
#[path = "../../examples/quick_start.rs"]
mod quick_start;
#[path = "../../examples/solve.rs"]
mod solve;
#[path = "../../examples/waves.rs"]
mod waves;

use relama::Result;

use crate::harness::{on_every_context, output, shared_folder, world};

fn numbers(line: &str) -> Vec<f64> {
    line.split([' ', '%']).filter_map(|word| word.parse().ok()).collect()
}

#[test]
fn the_short_ones_run() -> Result<()> {
    let mut examples =
        vec![invert::main, new_context::main, prefetch::main, quick_start::main, solve::main];
    examples.push(each::main);
    // Only a rank's own sum is compensated.
    examples.extend((world().size() == 1).then_some(override_slot::main as fn() -> _));
    examples.into_iter().try_for_each(|main| main())
}

#[test]
fn waves_have_their_closed_form_and_leave_through_the_borders() {
    let (folder, _keeper) = shared_folder().unwrap();
    let picture = folder.join("waves.pgm");
    // On three and four ranks a group has several, and otherwise one shot is enough.
    let shots = world().size().div_ceil(2);
    on_every_context(|context| {
        let options = format!("--shots {shots} --picture");
        let text = output(waves::run, context, &options, Some(picture.clone()));
        assert!(text.lines().skip(1).all(|line| numbers(line)[1] > 0.0), "{text}");
        assert_eq!(text.lines().count(), 1 + shots);
        let image = std::fs::read(&picture).unwrap();
        let tones = image.strip_prefix(b"P5 144 128 255\n").unwrap();
        assert!(tones.len() == 144 * 128 && tones.iter().any(|tone| tone.abs_diff(128) > 125));
        world().barrier()
    });
}

#[test]
fn a_graph_is_cut_into_even_parts_with_short_borders() {
    on_every_context(|context| {
        let text = output(graph::run, context, "--side 30 --parts 4", None);
        let rows = Vec::from_iter(text.lines().map(numbers));
        // Quadrants cut 60 edges, and the diagonals about 120.
        assert!((60.0..=120.0).contains(&rows[1][0]) && rows[1][1] < 3.0, "{text}");
        assert!(4.0 * rows[0][1] <= rows[0][0] && rows[2] == [58.0], "{text}");
        Ok(())
    });
}

#[test]
fn finite_elements_converge_to_second_order_in_few_iterations() {
    on_every_context(|context| {
        let last = |cells| {
            let options = format!("--cells {cells} --steps 3");
            numbers(output(finite_elements::run, context, &options, None).lines().last().unwrap())
        };
        let (coarse, fine) = (last(20), last(40));
        assert!(
            fine[1] < 20.0 && (3.6..4.4).contains(&(coarse[2] / fine[2])),
            "{coarse:?} {fine:?}"
        );
        Ok(())
    });
}

#[test]
fn a_new_method_has_the_iterates_of_minres() {
    on_every_context(|context| {
        let text = output(new_method::run, context, "--side 9", None);
        assert_eq!(text.matches("converged").count(), 3, "{text}");
        Ok(())
    });
}
