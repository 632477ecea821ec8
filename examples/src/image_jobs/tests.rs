use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io::Cursor;
use std::rc::Rc;

use async_trait::async_trait;
use image::{DynamicImage, ImageFormat};
use worker_actor::testing::{Clock, Sim};

use super::*;

const HOUR: Duration = Duration::from_secs(3600);

/// Like R2, it outlives the actor's crashes.
struct FakeFiles {
    clock: Clock,
    stored: RefCell<BTreeMap<String, Vec<u8>>>,
    removals_to_hang: Cell<u32>,
}

#[async_trait(?Send)]
impl Files for Rc<FakeFiles> {
    async fn read(&self, name: &str) -> worker::Result<Option<Vec<u8>>> {
        Ok(self.stored.borrow().get(name).cloned())
    }

    async fn write(&self, name: &str, bytes: Vec<u8>) -> worker::Result<()> {
        self.stored.borrow_mut().insert(name.into(), bytes);
        self.clock.sleep(Duration::from_millis(20)).await;
        Ok(())
    }

    async fn remove(&self, names: &[String]) -> worker::Result<()> {
        if self.removals_to_hang.replace(self.removals_to_hang.get().saturating_sub(1)) > 0 {
            self.clock.sleep(Duration::from_secs(90)).await;
            return Err("no answer".into());
        }
        self.stored.borrow_mut().retain(|name, _| !names.contains(name));
        Ok(())
    }
}

impl FakeFiles {
    fn names(&self) -> Vec<String> {
        self.stored.borrow().keys().cloned().collect()
    }

    fn upload(&self, image_id: &str, bytes: Vec<u8>) -> ResizeImage {
        self.stored.borrow_mut().insert(files::original(image_id), bytes);
        ResizeImage { image_id: image_id.into() }
    }
}

fn set_up(sim: &Sim) -> (Client<ImageJobs>, Rc<FakeFiles>) {
    let files = Rc::new(FakeFiles { clock: sim.clock(), stored: RefCell::default(), removals_to_hang: Cell::new(0) });
    let shared = files.clone();
    sim.register(move || ImageJobs { files: Box::new(shared.clone()) });
    (sim.actor("holiday"), files)
}

fn png() -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    DynamicImage::new_rgb8(8, 4).write_to(&mut file, ImageFormat::Png).unwrap();
    file.into_inner()
}

#[test]
fn a_burst_of_resizes_ends_in_one_cleanup_five_seconds_after_the_last() {
    let sim = Sim::new(1);
    let (jobs, files) = set_up(&sim);
    for id in ["a", "b", "c"] {
        sim.run(jobs.ask(files.upload(id, png()))).unwrap();
        sim.advance(Duration::from_millis(4900));
    }
    assert_eq!((sim.state(&jobs).cleanups, files.names().len()), (0, 6));

    sim.advance(Duration::from_millis(200));
    assert_eq!((sim.state(&jobs).cleanups, files.names().len()), (1, 3));
    sim.advance(HOUR);
    assert_eq!((sim.state(&jobs).cleanups, sim.storage(&jobs).alarm()), (1, None));
}

#[test]
fn a_crash_at_any_point_leaves_one_thumbnail_and_no_original() {
    Sim::each_crash_point(1, |sim| {
        let (jobs, files) = set_up(sim);
        let thumbnail = sim.run(jobs.ask(files.upload("a", png())).id("a")).unwrap();
        sim.advance(HOUR);
        assert_eq!((sim.state(&jobs).resized, files.names()), (1, vec![thumbnail]));
    });
}

#[test]
fn a_file_that_is_no_image_is_given_up_at_the_first_attempt() {
    let sim = Sim::new(1);
    let (jobs, files) = set_up(&sim);
    let error = sim.run(jobs.ask(files.upload("a", b"text".into()))).unwrap_err();
    let failure = error.failure().unwrap();
    assert_eq!((failure.attempt(), failure.text()), (1, "the file is not a PNG or JPEG image"));
}

#[test]
fn a_cleanup_that_times_out_gets_five_attempts() {
    for (hangs, cleanups) in [(4, 1), (5, 0)] {
        let sim = Sim::new(1);
        let (jobs, files) = set_up(&sim);
        files.removals_to_hang.set(hangs);
        sim.run(jobs.ask(files.upload("a", png()))).unwrap();
        sim.advance(HOUR);
        assert_eq!((sim.state(&jobs).cleanups, files.removals_to_hang.get()), (cleanups, 0));
    }
}
