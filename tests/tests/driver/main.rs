//! Topologies under the test driver.

mod stateless;
mod tasks;
