"""Messages that a worker must refuse, each with its reason."""

GOOD = '{"meter_id":"METER","start":"2012-03-04T00:00:00Z","kwh":0.2,"serial":SERIAL}'
MALFORMED = (
    ("not_json", GOOD.encode().replace(b"METER", b"METER\xff\xfe")),
    ("not_json", GOOD.encode().replace(b"SERIAL", b'"SERIAL\xc3"')),
    ("not_json", GOOD[:-1]),
    ("not_json", GOOD.replace("SERIAL", "[" * 20_000 + "SERIAL" + "]" * 20_000)),
    ("not_json", GOOD + GOOD),
    ("not_json", f"{GOOD}\n{GOOD}"),
    ("not_json", f"{GOOD},{GOOD}"),
    ("not_json", f"{GOOD}\0{GOOD}"),
    ("not_json", GOOD.replace("0.2", "NaN")),
    ("bad_field", f"[{GOOD}]"),
    ("bad_field", GOOD.replace("0.2", '"0.2"')),
    ("bad_field", GOOD.replace("0.2", "1e999")),
    ("bad_field", GOOD.replace('"kwh"', '"kWh"')),
    ("bad_field", GOOD.replace('"METER"', "17")),
    ("bad_field", GOOD.replace("00Z", "00")),
    ("future", GOOD.replace("2012", "2099")),
    ("out_of_range", GOOD.replace("2012", "9999")),
    ("implausible", GOOD.replace("0.2", "4294967.295")),
    ("negative", GOOD.replace("0.2", "-0.2")),
)


def malformed(serial, meter_id):
    """A reason and a value. Each serial number gives other bytes."""
    reason, value = MALFORMED[serial % len(MALFORMED)]
    value = value if isinstance(value, bytes) else value.encode()
    return reason, value.replace(b"METER", meter_id.encode()).replace(b"SERIAL", b"%d" % serial)
