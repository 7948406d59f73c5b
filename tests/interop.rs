//! Other crates' futures in framewise tasks, and framewise handles in other crates' executors.

mod support;

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::rc::Rc;
use std::sync::Arc;
use std::thread;

use async_io::Async;
use framewise::{Executor, paced, spawn, spawn_blocking, yield_frame};
use futures::channel::{mpsc, oneshot};
use futures::future::{join, join_all};
use futures::task::LocalSpawnExt;
use futures::{AsyncReadExt, AsyncWriteExt, SinkExt, StreamExt};

use support::{Game, Log, us};

#[test]
fn a_futures_channel_holds_a_fast_sender_back() {
    let (mut game, sent) = (Game::new(), Log::default());
    let (mut sender, mut receiver) = mpsc::channel(0);
    let log = sent.clone();
    let producer = game.spawn(async move {
        for item in 0..20 {
            sender.send(item).await.unwrap();
            log.push(item);
        }
    });
    let mut consumer = game.spawn(async move {
        let mut items = Vec::new();
        while let Some(item) = receiver.next().await {
            items.push(item);
            yield_frame().await;
        }
        items
    });
    game.frames(5);
    assert_eq!(sent.len(), 5);
    game.frames(16);
    assert!(producer.is_finished());
    assert_eq!(consumer.try_take().unwrap().unwrap(), Vec::from_iter(0..20));
}

#[test]
fn a_futures_mutex_passes_on_when_its_holder_is_cancelled() {
    let mut game = Game::new();
    let mutex = Rc::new(futures::lock::Mutex::new(1));
    let held = mutex.clone();
    let holder = game.spawn(async move {
        let mut value = held.lock().await;
        *value += 1;
        std::future::pending::<()>().await;
    });
    let mut next = game.spawn(async move { *mutex.lock().await });
    game.frames(3);
    assert!(!next.is_finished());
    drop(holder);
    game.frame();
    assert_eq!(next.try_take().unwrap().unwrap(), 2);
}

#[test]
fn a_futures_oneshot_wakes_a_task_from_another_thread() {
    let mut game = Game::new();
    let (sender, receiver) = oneshot::channel();
    let mut task = game.spawn(receiver);
    game.frame();
    thread::spawn(|| sender.send(7)).join().unwrap().unwrap();
    assert!(!task.is_finished());
    game.frame();
    assert_eq!(task.try_take().unwrap().unwrap(), Ok(7));
}

#[test]
fn code_written_for_any_local_spawner_runs() {
    let mut game = Game::new();
    let handle = game.spawner().spawn_local_with_handle(async { 7 }).unwrap();
    assert_eq!(game.block_on(handle), 7);
}

#[test]
fn a_full_async_channel_is_drained_within_the_budget() {
    let (mut game, received) = (Game::new(), Log::default());
    let (sender, receiver) = async_channel::unbounded();
    let (clock, log) = (game.clock.clone(), received.clone());
    let task = game.spawn(paced(receiver).for_each(move |item| {
        clock.advance(us(500));
        log.push(item);
        async {}
    }));
    game.frame();
    thread::spawn(move || (0..40).for_each(|item| sender.send_blocking(item).unwrap()))
        .join()
        .unwrap();
    assert!(game.frames(20).iter().all(|report| report.overrun.is_zero()));
    assert!(task.is_finished());
    assert_eq!(received.take(), Vec::from_iter(0..40));
}

#[test]
fn a_job_streams_to_a_task_through_a_bounded_async_channel() {
    let mut executor = Executor::builder().worker_threads(1).build();
    let items = executor.block_on(async {
        let (sender, receiver) = async_channel::bounded(4);
        let job = spawn_blocking(move || (0..50).try_for_each(|item| sender.send_blocking(item)));
        let (sent, items) = join(job, receiver.collect::<Vec<_>>()).await;
        sent.map(|()| items)
    });
    assert_eq!(items, Ok(Vec::from_iter(0..50)));
}

#[test]
fn a_tokio_semaphore_limits_tasks_with_no_tokio_runtime() {
    let mut game = Game::new();
    let permits = Rc::new(tokio::sync::Semaphore::new(2));
    let start = |_| {
        let permits = permits.clone();
        game.spawn(async move {
            let _permit = permits.acquire().await.unwrap();
            yield_frame().await;
            framewise::current_frame().index
        })
    };
    let tasks: Vec<_> = (0..6).map(start).collect();
    game.frames(4);
    let frames = tasks.into_iter().map(|mut task| task.try_take().unwrap().unwrap());
    assert_eq!(frames.collect::<Vec<_>>(), [2, 2, 3, 3, 4, 4]);
}

#[test]
fn tokio_locks_and_channels_link_tasks_to_a_runtime_on_another_thread() {
    use tokio::sync::{Mutex, mpsc, oneshot};

    let mut executor = Executor::new();
    let (requests, mut inbox) = mpsc::channel::<(u32, oneshot::Sender<u32>)>(2);
    let total = Arc::new(Mutex::new(0));
    let shared = total.clone();
    let server = thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            while let Some((number, reply)) = inbox.recv().await {
                *shared.lock().await += number;
                reply.send(number * 2).unwrap();
            }
        });
    });
    let ask = |number| {
        let (requests, total) = (requests.clone(), total.clone());
        spawn(async move {
            let (reply, answer) = oneshot::channel();
            requests.send((number, reply)).await.unwrap();
            *total.lock().await += 100;
            answer.await.unwrap()
        })
    };
    let answers = executor.block_on(async { join_all((1..=4).map(ask)).await });
    drop(requests);
    server.join().unwrap();
    assert_eq!(answers.into_iter().map(Result::unwrap).collect::<Vec<_>>(), [2, 4, 6, 8]);
    assert_eq!(*total.blocking_lock(), 410);
}

#[test]
fn a_tokio_task_awaits_work_on_the_game_thread() {
    let mut executor = Executor::new();
    let (remote, (done, finished)) = (executor.remote(), oneshot::channel());
    let network = thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let work = remote.spawn(|| async { thread::current().id() });
        done.send(runtime.block_on(runtime.spawn(work)).unwrap().unwrap()).unwrap();
    });
    assert_eq!(executor.block_on(finished), Ok(thread::current().id()));
    network.join().unwrap();
}

#[test]
fn async_io_echoes_over_a_loopback_socket() -> std::io::Result<()> {
    let mut executor = Executor::new();
    let listener = Async::<TcpListener>::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.get_ref().local_addr()?;
    // Large enough that each side has to wait for the other.
    let message: Vec<u8> = (0..=250).cycle().take(1 << 20).collect();

    let server = executor.spawn(async move {
        let (stream, _) = listener.accept().await?;
        futures::io::copy(&stream, &mut &stream).await
    });
    let mut echo = vec![0; message.len()];
    executor.block_on(async {
        let stream = Async::<TcpStream>::connect(address).await?;
        let (mut writer, mut reader) = (&stream, &stream);
        let (written, read) = join(writer.write_all(&message), reader.read_exact(&mut echo)).await;
        written.and(read)
    })?;
    assert!(echo == message);
    assert_eq!(executor.block_on(server).unwrap()?, message.len() as u64);
    Ok(())
}
