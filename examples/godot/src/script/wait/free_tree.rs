//! Frees a large tree of nodes a piece at a time.

use framewise::{Label, yield_if_needed, yield_sized};
use futures::channel::oneshot;
use godot::prelude::*;

use super::{Fault, Outcome};
use crate::script::Runtime;
use crate::script::task::Task;

/// A branch of up to this many nodes is freed whole, so that its scripts never miss a child.
const PIECE: usize = 64;

/// The work is a task of its own, so that it is never left half done, even if the tree holds the
/// caller's node.
pub(crate) fn free_tree(
    task: &Task,
    node: Option<Gd<Node>>,
) -> Result<impl Future<Output = Outcome> + use<>, Fault> {
    let node = node.ok_or("free_tree() needs a node that has not been freed.")?;
    if node.is_inside_tree() && node.get_parent().is_none() {
        return Err(
            "free_tree() cannot free the root. To end the game, use get_tree().quit().".into()
        );
    }
    let runtime = Runtime::get();
    let label = Label::new(format!("free_tree ({})", runtime.places.of_await(&task.body).label));
    let spawner = runtime.host.spawner.with_name(node.get_name().to_string());
    let (done, is_done) = oneshot::channel();
    let work = async move {
        free_in_pieces(node).await;
        _ = done.send(());
    };
    spawner.with_priority(task.priority()).with_label(&label).spawn(work).detach();
    Ok(async move {
        _ = is_done.await;
        yield_if_needed().await;
        Ok(Variant::nil())
    })
}

/// A node that is too large for one step, and those of its children that are yet to be freed.
struct Branch {
    node: Gd<Node>,
    /// Left as Godot gave them. Converting thousands at once would be a long step itself.
    children: AnyArray,
}

/// Scripts run between the steps, and may free or move any of these nodes.
async fn free_in_pieces(root: Gd<Node>) {
    let mut path = Vec::from_iter(free_or_open(root, None).await);
    while let Some(mut branch) = path.pop() {
        let (node, parent) = match branch.children.pop() {
            Some(child) => {
                let parent = branch.node.clone();
                path.push(branch);
                (child.try_to().ok(), Some(parent))
            }
            // It may have gained children since they were listed, so it is looked at again.
            None => (Some(branch.node), path.last().map(|above| above.node.clone())),
        };
        if let Some(node) = node {
            path.extend(free_or_open(node, parent).await);
        }
    }
}

/// Frees `node` if it is small, and otherwise lists its children. Does neither if it has left `parent`.
async fn free_or_open(mut node: Gd<Node>, parent: Option<Gd<Node>>) -> Option<Branch> {
    let parent = parent.map(|parent| parent.instance_id_unchecked());
    let is_there = |node: &Gd<Node>| {
        node.is_instance_valid()
            && (parent.is_none() || node.get_parent().map(|now| now.instance_id()) == parent)
    };
    if !is_there(&node) {
        return None;
    }
    if let Some(size) = size_up_to(&node, PIECE) {
        yield_sized(size).await;
        if is_there(&node) {
            node.free();
        }
        return None;
    }
    yield_sized(node.get_child_count() as usize).await;
    is_there(&node).then(|| {
        // It is about to lose children that its script may use. Its `process_mode` would stop it too,
        // but changing that visits the whole branch.
        node.set_process(false);
        node.set_physics_process(false);
        Branch { children: node.get_children().upcast_any_array(), node }
    })
}

/// Counts `node` and its descendants, unless there are more than `limit`.
fn size_up_to(node: &Gd<Node>, limit: usize) -> Option<usize> {
    let children = node.get_child_count();
    if children as usize >= limit {
        return None;
    }
    (0..children)
        .try_fold(1, |size, index| Some(size + size_up_to(&node.get_child(index)?, limit - size)?))
}
