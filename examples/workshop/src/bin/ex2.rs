//! Keeps a running total of each product, for each of two sales systems.

use streams_core::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PRODUCTS: [&str; 3] = ["bambi", "godzilla", "optimus"];

/// One quantity of one product.
struct Sale {
    is_legacy: bool,
    product: String,
    quantity: i64,
}

#[topology(application_id = "ex2")]
struct App {
    #[topic("ex2-input")]
    input: Input<String, String>,
    #[topic("ex2-legacy-out")]
    legacy: Output<String, i64>,
    #[topic("ex2-new-output")]
    new: Output<String, i64>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let (legacy, new) = self
            .input
            .stream()
            .map(|system, line| ((), (system, line)))
            .try_map_values(|(system, line)| parse(&system, &line))
            .flat_map_values(|sales| sales)
            .filter(|(), sale| PRODUCTS.contains(&&*sale.product))
            .branch(|(), sale| sale.is_legacy);
        for (sales, store, output) in [(legacy, "legacy-totals", self.legacy), (new, "new-totals", self.new)] {
            let by_product = sales.group_by(|(), sale| sale.product.clone()).every_update();
            by_product.sum(store, |sale| sale.quantity).updates().to(output);
        }
        Ok(())
    }
}

fn parse(system: &str, line: &str) -> Result<Vec<Sale>> {
    let is_legacy = match system {
        "legacy" => true,
        "new" => false,
        other => return Err(format!("the key must be `legacy` or `new`, not `{other}`").into()),
    };
    let malformed = || "the value must be a product and its quantities, as in `bambi:1,2,-3`";
    let (product, quantities) =
        line.split_once(':').filter(|(product, _)| !product.is_empty()).ok_or_else(malformed)?;
    let sale = |quantity: &str| {
        Ok(Sale { is_legacy, product: product.to_owned(), quantity: quantity.parse().map_err(|_| malformed())? })
    };
    quantities.split(',').map(sale).collect()
}

fn main() -> ExitCode {
    App::main()
}

#[test]
fn each_quantity_updates_its_own_systems_total() -> Result<()> {
    let mut driver = TestDriver::<App>::new()?;
    driver.send(App::INPUT, "new", "bambi:2,4,5,-1")?;
    driver.send(App::INPUT, "legacy", "bambi:1,-20,420")?;
    driver.send(App::INPUT, "new", "batman:2,3")?;
    assert_eq!(driver.take(App::NEW)?, [2, 6, 11, 10].map(|total| ("bambi".to_owned(), total)));
    assert_eq!(driver.take(App::LEGACY)?, [1, -19, 401].map(|total| ("bambi".to_owned(), total)));
    Ok(())
}

#[test]
fn anything_else_is_a_bad_record() -> Result<()> {
    for (key, value) in [("old", "bambi:1"), ("new", "bambi"), ("new", "bambi:"), ("new", "batman:1,x"), ("new", ":1")]
    {
        let error = TestDriver::<App>::new()?.send(App::INPUT, key, value).unwrap_err().to_string();
        assert!(error.contains("bad record") && error.contains("must be"), "{error}");
    }
    Ok(())
}
