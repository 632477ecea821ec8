//! Taking up runs as the supervisor does, and playing their code.

use super::*;

/// Finding a run.
impl World {
    /// The run that goes to work after a call, with its journal read. Hooks succeed at once, and nothing is shipped.
    #[track_caller]
    pub fn resume(&mut self) -> Option<Activation> {
        self.scheduler.arrive(Arrival::Mail);
        for _ in 0..1_000 {
            match self.scheduler.next(Turn::Free).unwrap()? {
                Work::Resume(mut run) => {
                    self.scheduler.read_journal(&mut run).unwrap();
                    return Some(*run);
                }
                Work::Start(_, Code::Handler { failure: None, .. }) | Work::Ship(..) => panic!("it is no run's turn"),
                Work::Start(mut hook, _) => {
                    self.scheduler.keep(&mut hook).unwrap();
                    self.end_run(hook, done([])).unwrap().unwrap();
                }
                Work::Done => {}
            }
        }
        panic!("the scheduler spins");
    }

    /// The same in a wake at `time`.
    #[track_caller]
    pub fn resume_at(&mut self, time: Millis) -> Option<Activation> {
        self.go_to(time).scheduler.arrive(Arrival::Wake { is_retry: false });
        let run = self.resume();
        self.scheduler.end_wake();
        run
    }

    /// The same in the wakes that the actor asks for, up to the first that has a run.
    #[track_caller]
    pub fn wake_for_a_run(&mut self) -> Activation {
        let run = (0..5).find_map(|_| self.resume_at(self.alarm_time().expect("no wake is due").max(self.now)));
        run.expect("no run goes on")
    }

    /// Sends an order from outside, whose run begins at once.
    #[track_caller]
    pub fn begin_run(&mut self, key: &str) -> Activation {
        self.call(order(key));
        self.resume().expect("it has not begun")
    }

    /// The run `order:key`, at work, at rest or dead.
    #[track_caller]
    pub fn stored_run(&self, key: &str) -> Listed {
        let is_it = |item: &Listed| item.record.run.is_some() && item.place.name.key == key;
        self.listed(&[Lane::Run, Lane::Dead]).into_iter().find(is_it).expect("there is no such run")
    }

    #[track_caller]
    pub fn journal(&self, key: &str) -> Vec<StepRow> {
        self.list_steps(&self.stored_run(key).place, 0, 1_000).unwrap().0
    }

    #[track_caller]
    pub fn states(&self, key: &str) -> Vec<StepState> {
        self.journal(key).iter().map(|row| row.record.state).collect()
    }
}

/// A run's code.
impl World {
    /// Comes to a name, and no further.
    #[track_caller]
    pub fn open_step(&mut self, run: &mut Activation, name: &str, wanted: Wanted) -> Step {
        self.scheduler.open_step(run, name.into(), wanted).ok().expect("the run is halted")
    }

    /// Comes to several names in one poll, and sets them going.
    #[track_caller]
    pub fn join<const N: usize>(&mut self, run: &mut Activation, all: [(&str, Wanted); N]) -> [Step; N] {
        let mut steps = all.map(|(name, wanted)| self.open_step(run, name, wanted));
        self.scheduler.begin_steps(run, &mut steps.each_mut()).unwrap();
        steps
    }

    #[track_caller]
    pub fn want(&mut self, run: &mut Activation, name: &str, wanted: Wanted) -> Step {
        let [step] = self.join(run, [(name, wanted)]);
        step
    }

    /// One attempt of a step, which returns these bytes or fails.
    #[track_caller]
    pub fn attempt(&mut self, run: &mut Activation, step: &mut Step, ending: Result<&[u8], Fault>) -> StepStart {
        let start = self.scheduler.start_step(run, step).unwrap();
        let (succeeds, effects) =
            (ending.is_ok(), ending.map(|reply| Effects { reply: reply.into(), ..Effects::default() }));
        assert_eq!(self.scheduler.finish_step(run, step, effects).unwrap(), succeeds);
        start
    }

    /// A step from its name to the end of its first attempt.
    #[track_caller]
    pub fn perform(&mut self, run: &mut Activation, name: &str, ending: Result<&[u8], Fault>) -> StepStart {
        let mut step = self.want(run, name, step());
        self.attempt(run, &mut step, ending)
    }

    #[track_caller]
    pub fn declare_undo(&mut self, run: &mut Activation, name: &str, undo: Wanted) {
        assert!(self.scheduler.declare_undo(run, name.into(), undo).is_ok(), "the run is halted");
    }

    #[track_caller]
    pub fn need(&self, step: &Step) -> Need {
        self.scheduler.need(step).unwrap()
    }

    /// Ends a wait that is over, and returns its result.
    #[track_caller]
    pub fn conclude(&mut self, run: &mut Activation, wait: &mut Step) -> Result<Vec<u8>, ErrorKind> {
        assert!(matches!(self.need(wait), Need::Conclude(_)), "it is not over");
        self.scheduler.conclude_wait(run, wait).unwrap();
        self.scheduler.result(run, wait).unwrap().value.map_err(|(kind, _)| kind)
    }

    /// Lets a run rest with nothing but this to wait for.
    #[track_caller]
    pub fn rest(&mut self, mut run: Activation, wait: &Step) -> Journal {
        let Need::Wait(until) = self.need(wait) else { panic!("it does not wait") };
        self.scheduler.listen(&mut run, wait.topic().into_iter().cloned().collect()).unwrap();
        self.leave(run, Ending::Wait(until, Some(self.scheduler.waiting_for(wait))))
    }

    /// A new run that declares an undo of each size for another actor.
    #[track_caller]
    pub fn begin_with_undos(&mut self, key: &str, sizes: &[usize]) -> Activation {
        let mut run = self.begin_run(key);
        for (index, size) in sizes.iter().enumerate() {
            self.declare_undo(&mut run, &index.to_string(), Wanted::UndoTo(to_stock(sized(*size, op("undo", 0)))));
        }
        run
    }

    /// A new run that rests at once.
    #[track_caller]
    pub fn begin_waiting(&mut self, key: &str, wanted: Wanted) -> Step {
        let mut run = self.begin_run(key);
        let wait = self.want(&mut run, "wait", wanted);
        self.rest(run, &wait);
        wait
    }

    #[track_caller]
    pub fn leave(&mut self, run: Activation, ending: Ending) -> Journal {
        self.scheduler.deactivate(run, ending).unwrap()
    }

    /// Lets a run return an error. Unless it has undos, it is then a dead letter.
    #[track_caller]
    pub fn return_error(&mut self, run: Activation) {
        self.leave(run, Ending::Undo { error: "out of stock".into(), retry_from: 0 });
        assert!(self.resume().is_none());
    }
}
