//! An online shop's streams: one application, with a module for each of its topologies.

mod dates;
mod feedback;
mod flash_sale;
mod inventory;
mod orders;
mod payments;
mod promotions;
mod ratings;
#[cfg(test)]
mod tests;
mod web_votes;

use streams_core::prelude::*;

use self::dates::Zone;
use self::feedback::{Feedback, Mood};
use self::flash_sale::Vote;
use self::inventory::Movement;
use self::orders::{Order, Pattern, Reward};
use self::payments::{OnlineOrder, PaidOrder, Payment};
use self::promotions::Promotion;
use self::ratings::Rating;
use self::web_votes::{ColorVote, Design, LayoutVote};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[topology(application_id = "commodity")]
struct App {
    #[setting(name = "time.zone", default = "UTC")]
    zone: Zone,

    #[topic("t.commodity.order")]
    order: Input<String, Order>,
    #[topic("t.commodity.order-mask")]
    order_mask: Output<String, Order>,
    #[topic("t.commodity.pattern-one")]
    pattern_one: Output<String, Pattern>,
    #[topic("t.commodity.reward-one")]
    reward_one: Output<String, Reward>,
    #[topic("t.commodity.storage-one")]
    storage_one: Output<String, Order>,
    #[topic("t.commodity.pattern-two.plastic")]
    pattern_two_plastic: Output<String, Pattern>,
    #[topic("t.commodity.pattern-two.notplastic")]
    pattern_two_notplastic: Output<String, Pattern>,
    #[topic("t.commodity.reward-two")]
    reward_two: Output<String, Reward>,
    #[topic("t.commodity.storage-two")]
    storage_two: Output<String, Order>,

    #[topic("t.commodity.promotion")]
    promotion: Input<Option<String>, Promotion>,
    #[topic("t.commodity.promotion.uppercase")]
    promotion_uppercase: Output<Option<String>, Promotion>,

    #[topic("t.commodity.feedback")]
    feedback: Input<Option<String>, Feedback>,
    #[topic("t.commodity.feedback-good")]
    feedback_good: Output<String, String>,
    #[topic("t.commodity.feedback.good-count")]
    feedback_good_count: Output<String, i64>,
    #[topic("t.commodity.feedback-good-count-word")]
    feedback_good_count_word: Output<String, i64>,
    #[topic("t.commodity.feedback-bad")]
    feedback_bad: Output<String, String>,
    #[topic("t.commodity.feedback.bad-count")]
    feedback_bad_count: Output<String, i64>,
    #[topic("t.commodity.feedback-bad-count-word")]
    feedback_bad_count_word: Output<String, i64>,
    #[topic("t.commodity.feedback.rating")]
    feedback_rating: Output<String, Rating>,

    #[topic("t.commodity.flashsale-vote")]
    flashsale_vote: Input<Option<String>, Vote>,
    #[topic("t.commodity.flashsale-vote-user-item")]
    flashsale_vote_user_item: Output<String, String>,
    #[topic("t.commodity.flashsale-vote-user-item")]
    flashsale_choices: Input<String, Option<String>>,
    #[topic("t.commodity.flashsale-vote-result")]
    flashsale_vote_result: Output<String, i64>,

    #[topic("t.commodity.inventory")]
    inventory: Input<String, Movement>,
    #[topic("t.commodity.inventory-total")]
    inventory_total: Output<WindowStart<String>, i64>,

    #[topic("t.commodity.online-order")]
    online_order: Input<String, OnlineOrder>,
    #[topic("t.commodity.online-payment")]
    online_payment: Input<String, Payment>,
    #[topic("t.commodity.join-order-payment")]
    join_order_payment: Output<String, PaidOrder>,

    #[topic("t.commodity.web.vote.color")]
    web_vote_color: Input<String, Option<ColorVote>>,
    #[topic("t.commodity.web.vote.layout")]
    web_vote_layout: Input<String, Option<LayoutVote>>,
    #[topic("t.commodity.web.vote.result")]
    web_vote_result: Output<String, Option<Design>>,
}

impl Topology for App {
    fn build(self) -> Result<()> {
        let masked = self.order.stream().map_values(Order::masked);
        masked.clone().to(self.order_mask);
        orders::first_route(masked.clone(), self.pattern_one, self.reward_one, self.storage_one);
        let patterns = [self.pattern_two_plastic, self.pattern_two_notplastic];
        orders::second_route(masked, patterns, self.reward_two, self.storage_two);

        promotions::upper_case(self.promotion.stream()).to(self.promotion_uppercase);

        let by_location = self.feedback.stream().select_key(|_, feedback| feedback.location.clone());
        let good = [self.feedback_good_count, self.feedback_good_count_word];
        feedback::count_words(by_location.clone(), Mood::GOOD, self.feedback_good, good);
        let bad = [self.feedback_bad_count, self.feedback_bad_count_word];
        feedback::count_words(by_location.clone(), Mood::BAD, self.feedback_bad, bad);
        ratings::average(by_location).to(self.feedback_rating);

        flash_sale::choices(self.flashsale_vote.stream()).to(self.flashsale_vote_user_item);
        flash_sale::count(&self.flashsale_choices.table()).to(self.flashsale_vote_result);

        inventory::totals(self.inventory, self.zone.clone()).to(self.inventory_total);
        payments::paid_orders(self.online_order, self.online_payment, self.zone).to(self.join_order_payment);
        web_votes::designs(&self.web_vote_color.table(), &self.web_vote_layout.table()).to(self.web_vote_result);
        Ok(())
    }
}

fn main() -> ExitCode {
    App::main()
}
