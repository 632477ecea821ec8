//! What an operator sees.

use super::world::*;

fn pages(w: &World, limit: u64) -> Vec<Vec<String>> {
    let (mut pages, mut after) = (Vec::new(), None);
    while pages.is_empty() || after.is_some() {
        let items;
        (items, after) = w.list(&Lane::ALL, after.as_ref(), limit).unwrap();
        pages.push(items.iter().map(|item| item.place.name.to_string()).collect());
        assert!(pages.len() < 10, "the listing never ends");
    }
    pages
}

#[test]
fn a_listing_pages_through_every_lane_without_gap_or_repeat() {
    let mut w = World::new();
    w.send_all([op("", 1), op("b", 2), op("b", 3), alarm("y", 4), op("b:k", 5)]);
    w.effect(send_to("A:a", op("c", 6)));
    let all = ["y", "", "b", "b", "b:k", "A:a"];
    for (limit, size) in [(0, 1), (1, 1), (2, 2), (4, 4), (6, 6), (u64::MAX, 6)] {
        assert_eq!(pages(&w, limit), all.chunks(size).collect::<Vec<_>>());
    }
}

#[test]
fn a_page_stops_growing_at_four_megabytes() {
    let mut w = World::new();
    w.send_all(["a", "b", "c", "d", "e"].map(|under| sized(1_000_000, op(under, 0))));
    assert_eq!(pages(&w, 100), [&["a", "b", "c", "d"][..], &["e"]]);
}

#[test]
fn the_overview_shows_what_runs_and_then_each_front_by_time() {
    let mut w = World::new();
    w.send_all([op("running", 1), op("running", 2), at(T + 9, alarm("last", 3))]);
    w.go_to(T + 2).start();
    w.effect(send_to("B:b", op("out", 4)));
    w.go_to(T + 4).send(op("prompt", 5));
    let shown = |limit| w.upcoming(limit).unwrap().into_iter().map(|item| (item.place.name, item.started));
    let expected = [("running", Some(T + 2)), ("B:b", None), ("prompt", None), ("last", None)];
    let expected = expected.map(|(under, started)| (name(under), started));
    assert_eq!(shown(10).collect::<Vec<_>>(), expected);
    assert_eq!(shown(2).collect::<Vec<_>>(), expected[..2]);
    assert!(w.upcoming(10).unwrap().iter().all(|item| item.payload.is_empty() && !item.redrivable));
}
