//! Joins each order with its user, from a global table.

use streams_core::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[topology(application_id = "ex3")]
struct App {
    #[topic("ex3-user-orders")]
    orders: Input<String, String>,
    #[topic("ex3-user-table")]
    users: Input<String, Option<String>>,
    #[topic("ex3-inner-join-output")]
    inner: Output<String, String>,
    #[topic("ex3-left-join-output")]
    left: Output<String, String>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let (orders, users) = (self.orders.stream(), self.users.global_table());
        orders
            .clone()
            .join_global(&users, |id, _| id.clone(), |order, user| describe(order, Some(user)))
            .to(self.inner);
        orders.left_join_global(&users, |id, _| id.clone(), describe).to(self.left);
        Ok(())
    }
}

fn describe(order: String, user: Option<&String>) -> String {
    format!("Order={order}, UserInfo=[{}]", user.map_or("null", String::as_str))
}

fn main() -> ExitCode {
    App::main()
}

#[test]
fn orders_see_their_user_as_it_is_then() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    driver.send(App::ORDERS, "bambi", "Tokyo")?;
    for (user, order) in [(Some("cute"), "Apples"), (Some("grown"), "Pears"), (None, "Osaka")] {
        driver.send(App::USERS, "bambi", user.map(String::from))?;
        driver.send(App::ORDERS, "bambi", order)?;
    }
    let results = [
        "Order=Tokyo, UserInfo=[null]",
        "Order=Apples, UserInfo=[cute]",
        "Order=Pears, UserInfo=[grown]",
        "Order=Osaka, UserInfo=[null]",
    ];
    let results = results.map(|result| ("bambi".to_owned(), result.to_owned()));
    assert_eq!(driver.take(App::INNER)?, results[1..3]);
    assert_eq!(driver.take(App::LEFT)?, results);
    Ok(())
}
