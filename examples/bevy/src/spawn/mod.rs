//! Starting tasks, and what they belong to.

mod group;
mod name;
mod owner;
mod script;
mod slot;
mod task;
mod tasks;
mod traits;

use bevy_app::App;
use bevy_time::Real;
use framewise::Executor;

pub use group::TaskGroup;
pub use owner::OwnsTasks;
pub(crate) use owner::{cancel_tasks_of, restore_mark};
pub use script::Script;
pub use task::SpawnTask;
pub(crate) use tasks::Tasks;
pub use traits::{SpawnEntityScript, SpawnScript};

pub(crate) fn build(app: &mut App) {
    let executor = app.world().non_send::<Executor>();
    let (spawner, real_time) = (executor.spawner(), executor.real_time_group());
    app.insert_non_send(Tasks::new(spawner)).insert_non_send(TaskGroup::<Real>::new(real_time));
    owner::build(app);
}
