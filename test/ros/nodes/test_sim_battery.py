from nav_msgs.msg import Odometry
from sensor_msgs.msg import BatteryState

from testbed.probe import until


def test_it_drains_by_the_metre_and_charges_only_at_a_dock(rig):
    rates = {"initial_percent": 50, "percent_per_metre": 2, "percent_per_minute": 0}
    rig.start("sim_battery", {**rates, "docks": ["C"], "charge_percent_per_second": 20})
    states = rig.probe.record(BatteryState, "battery_state")
    odom, publisher = Odometry(), rig.probe.publisher(Odometry, "odom")
    odom.header.frame_id = "map"
    rig.probe.node.create_timer(0.02, lambda: publisher.publish(odom))
    seen = len(states)
    until(lambda: len(states) > seen + 5, "it to stand on a place that is no dock")
    assert states[-1].percentage == 0.5

    odom.pose.pose.position.x = 2.0
    until(lambda: abs(states[-1].percentage - 0.46) < 1e-6, "two metres' drain")
    odom.pose.pose.position.x = 4.0
    until(lambda: states[-1].percentage > 0.5, "it to charge")
    assert states[-1].power_supply_status == BatteryState.POWER_SUPPLY_STATUS_CHARGING
