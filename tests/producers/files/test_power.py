from datetime import UTC, datetime

import polars as pl
import pytest

from producers.files import ReadOptions, holds_power, normalise_power, read_power

NOW = 1_303_100_000


def channel(*samples):
    return "".join(f"{NOW + second} {watts}\n" for second, watts in samples)


def seconds_and(frame, *columns):
    return frame.select(pl.col("start").dt.epoch("s") - NOW, *columns).rows()


def test_redd_s_mains_are_added_and_its_circuits_follow_their_times(files):
    labels = "1 mains\n2 mains\n3 refrigerator\n4 washer_dryer\n5 washer_dryer\n6 oven\n"
    files.write(labels, "house_3/labels.dat")
    files.write(channel((1, 110), (0, 100), (2, 120), (60, 130)), "house_3/channel_1.dat")
    files.write(channel((0, 1), (1, 1), (2, 1), (60, 1)), "house_3/channel_2.dat")
    files.write(channel((1, 50)), "house_3/channel_3.dat")
    for number in (4, 5, 6):
        files.write(channel((0, number), (59, 0)), f"house_3/channel_{number}.dat")
    frame = files.frame(files.folder, read=read_power)
    assert frame.columns == ["meter_id", "start", "seconds", "watts", "fridge", "washer_dryer"]
    assert frame.select("meter_id", "seconds").unique().rows() == [("redd_3", 1)]
    assert seconds_and(frame, "watts", "fridge", "washer_dryer") == [
        (0, 101, None, 9),
        (1, 111, 50, 9),
        (2, 121, 50, 9),
        (60, 131, None, 0),
    ]


def test_uk_dale_s_aggregate_is_used_and_its_other_files_are_not(files):
    files.write("1 aggregate\n2 washing_machine\n3 kitchen_lights\n", "house_2/labels.dat")
    for number, watts in ((1, 500), (2, 200), (3, 40)):
        files.write(channel((0, watts), (6, watts)), f"house_2/channel_{number}.dat")
    files.write(channel((0, 1)), "house_2/channel_2_button_press.dat")
    files.write(f"{NOW}.5 499.1 520.3 240.1\n", "house_2/mains.dat")
    frame = files.frame(files.folder / "house_2", read=read_power)
    assert frame.drop("start").rows() == [("ukdale_2", 6, 500, 200, 40)] * 2


def test_a_lone_channel_finds_its_labels_and_stands_for_the_mains(files):
    files.write("1 mains\n18 refrigerator\n", "house_5/labels.dat")
    path = files.write(channel((0, 158), (3, 160)), "house_5/channel_18.dat")
    assert seconds_and(files.frame(path, read=read_power), "watts", "fridge") == [
        (0, 158, 158),
        (3, 160, 160),
    ]


def test_refit_s_numbered_appliances_are_named_by_house(files):
    content = "Time,Unix,Aggregate," + ",".join(f"Appliance{n}" for n in range(1, 10)) + ",Issues\n"
    for second in (0, 8, 16):
        content += f"2011-04-18 05:13:{20 + second},{NOW + second},900,1,2,3,4,5,6,7,8,9,0\n"
    frame = files.frame(files.write(content, "CLEAN_House5.csv"), read=read_power)
    assert frame.row(0, named=True) == {
        "meter_id": "refit_5",
        "start": datetime.fromtimestamp(NOW, UTC),
        "seconds": 8,
        "watts": 900,
        "fridge": 1,
        "dishwasher": 4,
        "microwave": 7,
        "washer_dryer": 5,
    }


def test_a_label_that_one_file_lacks_is_unknown_there(files):
    first = files.write(f"meter_id,start,watts,fridge\nA,{NOW + 3},2,1\nA,{NOW},3,\n", "a.csv")
    second = files.write(f"meter_id,start,kW\nB,{NOW + 1},0.5\nB,{NOW + 4},0.25\n", "b.csv")
    frame = files.frame(first, second, read=read_power, by_time=True)
    assert seconds_and(frame, "meter_id", "watts", "fridge") == [
        (0, "A", 3, None),
        (1, "B", 500, None),
        (3, "A", 2, 1),
        (4, "B", 250, None),
    ]


def test_a_message_s_list_of_watts_is_consecutive_samples(files):
    content = '{"meter_id": "A", "start": "2011-04-18T04:13:20Z", "watts": [1, null, 3]}'
    assert seconds_and(files.frame(content, read=read_power), "watts") == [
        (0, 1),
        (3, None),
        (6, 3),
    ]


def test_a_frame_in_memory_is_read_as_a_file_is():
    frame = pl.DataFrame({"Time": [NOW + 5, NOW], "Power (W)": [2, 1]})
    result = normalise_power(frame, ReadOptions(meter_id="A"))
    assert seconds_and(result, "meter_id", "seconds", "watts") == [(0, "A", 5, 1), (5, "A", 5, 2)]


@pytest.mark.parametrize(("step", "power"), [(3, True), (1800, False)])
def test_the_spacing_tells_power_readings_from_mean_power(files, step, power):
    path = files.write("start,watts\n" + "".join(f"{NOW + n * step},9\n" for n in range(4)))
    assert holds_power(path, ReadOptions()) == power
    if power:
        assert "holds power readings" in files.refusal(path)
    else:
        assert "holds interval readings" in files.refusal(path, read=read_power)
