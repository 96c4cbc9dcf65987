"""The nodes' executor serves all that rclpy's does, on real entities."""

import threading
import time
import uuid
from collections import Counter
from contextlib import suppress

import pytest
import rclpy
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from testbed.probe import DEADLINE_S
from worldbrain_ros.ros.support.executor import KeepingExecutor, new_executor
from worldbrain_ros.ros.support.process import steady_timer


@pytest.fixture(scope="module", autouse=True)
def ros():
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def node():
    """One whose executor already has its wait set, so that each test's entities come later."""
    name = f"n{uuid.uuid4().hex}"
    node = rclpy.create_node(name, namespace=name, cli_args=["--ros-args", "-r", "/clock:=clock"])
    (executor := new_executor()).add_node(node)
    settle(node)
    yield node
    executor.shutdown()
    node.destroy_node()


def settle(node):
    for _ in range(20):
        node.executor.spin_once(0)


def spin_until(node, done, each=lambda: None, wait_s=DEADLINE_S):
    """By default no spin times out, so a lost wake-up fails the test."""
    deadline = time.monotonic() + DEADLINE_S
    while not done():
        each()
        node.executor.spin_once(wait_s)
        assert time.monotonic() < deadline


def connected(node, topic, callback):
    """The subscription, and a function that publishes to it."""
    subscription = node.create_subscription(Empty, topic, lambda _: callback(), 10)
    publisher = node.create_publisher(Empty, topic, 10)
    spin_until(node, publisher.get_subscription_count, wait_s=0.01)
    settle(node)
    return subscription, lambda: publisher.publish(Empty())


def test_the_entities_are_not_gathered_again_for_a_message(node, monkeypatch):
    if not isinstance(node.executor, KeepingExecutor):
        assert hasattr(SingleThreadedExecutor, "_execute_subscription"), "rclpy has changed"
        pytest.skip("This rclpy is older than Jazzy's.")
    heard, gathered = [], []
    _, publish = connected(node, "news", lambda: heard.append(1))
    monkeypatch.setattr(node.executor, "get_nodes", lambda: gathered.append(1) or [node])
    spin_until(node, lambda: len(heard) > 50, publish)
    assert not gathered


def test_what_another_thread_adds_or_triggers_ends_the_wait(node):
    done = []
    guard = node.create_guard_condition(lambda: done.append("guard"))
    for name, act in (
        ("guard", guard.trigger),
        ("task", lambda: node.executor.create_task(done.append, "task")),
        ("timer", lambda: steady_timer(node, 0.001, lambda: done.append("timer"))),
    ):
        settle(node)
        threading.Timer(0.02, act).start()
        spin_until(node, lambda name=name: name in done)
    assert done == ["guard", "task", "timer"]


def test_a_flood_whose_callback_fails_starves_nothing(node):
    turns = Counter()

    def fail():
        turns["flood"] += 1
        flood()
        raise ZeroDivisionError

    (_, flood), (_, stop) = (
        connected(node, "a", fail),
        connected(node, "b", lambda: turns.update("b")),
    )
    node.create_service(Trigger, "ask", lambda _, response: response)
    client = node.create_client(Trigger, "ask")
    spin_until(node, client.service_is_ready, wait_s=0.01)
    steady_timer(node, 0.001, lambda: turns.update("t"))
    flood()
    reply, raised, deadline = None, 0, time.monotonic() + DEADLINE_S
    while not (reply and reply.done() and turns["b"] and turns["t"]):
        if not reply and turns["flood"] > 10:
            reply, _ = client.call_async(Trigger.Request()), stop()
        with suppress(ZeroDivisionError):
            raised += 1
            node.executor.spin_once(0.1)
            raised -= 1
        assert time.monotonic() < deadline
    assert raised == turns["flood"] and turns["b"] == 1


def test_what_a_callback_destroys_or_cancels_loses_its_turn_and_is_freed(node):
    turns = []

    def first():
        turns.append("first")
        for timer in timers:
            timer.cancel()

    timers = [steady_timer(node, 0.05, each) for each in (first, lambda: turns.append("second"))]
    for timer in timers:
        timer.cancel()
    settle(node)
    for timer in timers:
        timer.reset()
    while not all(timer.is_ready() for timer in timers):
        time.sleep(0.01)
    settle(node)
    subscription, publish = connected(node, "news", lambda: turns.append("message"))
    topic = subscription.topic_name
    steady_timer(node, 1e-6, lambda: node.destroy_subscription(subscription))
    publish()
    spin_until(node, lambda: not node.count_subscribers(topic), wait_s=0.01)
    assert turns == ["first"]


def test_a_coroutine_goes_on_when_a_plain_callback_has_given_its_result(node):
    news, asked = Future(executor=node.executor), []

    async def answer(_, response):
        asked.append(1)
        response.message = await news
        return response

    group = ReentrantCallbackGroup()
    node.create_service(Trigger, "ask", answer, callback_group=group)
    client = node.create_client(Trigger, "ask")
    _, publish = connected(node, "news", lambda: news.set_result("here"))
    spin_until(node, client.service_is_ready, wait_s=0.01)
    reply = client.call_async(Trigger.Request())
    spin_until(node, lambda: asked)
    settle(node)
    publish()
    spin_until(node, reply.done)
    assert reply.result().message == "here"


def test_a_timer_follows_simulated_time_that_is_switched_on_later(node):
    fired, clock = [], node.create_publisher(Clock, "/clock", 10)
    node.set_parameters([Parameter("use_sim_time", value=True)])
    node.create_timer(1000, lambda: fired.append(node.get_clock().now().nanoseconds // 10**9))
    (later := Clock()).clock.sec = 1500
    spin_until(node, lambda: fired, lambda: clock.publish(later), wait_s=0.01)
    assert fired == [1500]
