use worker_actor::testing::Sim;

use super::*;

const HOUR: Duration = Duration::from_secs(3600);

fn open(sim: &Sim, name: &str, deposit: u32) -> Client<Account> {
    sim.register(|| Account);
    let account = sim.actor::<Account>(name);
    sim.run(account.ask(Open { deposit }).id("open")).unwrap().unwrap();
    account
}

fn transfer(sim: &Sim, from: &Client<Account>, id: &str, to: &str, amount: u32) -> Outcome {
    let transfer = Transfer { id: id.into(), to: Addr::named(to), amount: amount.try_into().unwrap() };
    sim.run(from.ask(transfer).id(id)).unwrap()
}

/// The balance, and the statement's lines after the deposit.
fn books(sim: &Sim, account: &Client<Account>) -> (u64, Vec<(Kind, i64)>) {
    let statement = sim.run(account.query(GetStatement { after: 1 })).unwrap().unwrap();
    (statement.balance, statement.lines.iter().map(|line| (line.kind, line.amount)).collect())
}

#[test]
fn a_crash_at_any_point_leaves_each_transfer_once_on_each_side_and_in_order() {
    Sim::each_crash_point(1, |sim| {
        let (ada, bob) = (open(sim, "ada", 100), open(sim, "bob", 0));
        transfer(sim, &ada, "rent", "bob", 60).unwrap();
        transfer(sim, &ada, "lunch", "bob", 10).unwrap();
        sim.advance(HOUR);
        assert_eq!(books(sim, &ada), (30, vec![(Kind::Sent, -60), (Kind::Sent, -10)]));
        assert_eq!(books(sim, &bob), (70, vec![(Kind::Received, 60), (Kind::Received, 10)]));
    });
}

#[test]
fn a_crash_at_any_point_refunds_a_refused_transfer_once() {
    Sim::each_crash_point(1, |sim| {
        let ada = open(sim, "ada", 100);
        assert_eq!(transfer(sim, &ada, "typo", "nobody", 60), Ok(40));
        sim.advance(HOUR);
        assert_eq!(books(sim, &ada), (100, vec![(Kind::Sent, -60), (Kind::Refunded, 60)]));
    });
}

#[test]
fn an_overdraft_is_refused_and_moves_nothing() {
    let sim = Sim::new(1);
    let (ada, bob) = (open(&sim, "ada", 100), open(&sim, "bob", 0));
    assert_eq!(transfer(&sim, &ada, "car", "bob", 101), Err(Refusal::InsufficientFunds(100)));
    sim.advance(HOUR);
    assert_eq!((books(&sim, &ada), books(&sim, &bob)), ((100, vec![]), (0, vec![])));
}
