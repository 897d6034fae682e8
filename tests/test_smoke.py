from harness import share


def test_record_then_report_finds_the_hot_functions(box):
    box.record(box.build("chain.c"))
    counts = box.counts("sym")
    assert 0.65 < share(counts, "leaf") < 0.8
    assert 0.18 < share(counts, "other") < 0.3
    assert len(box.samples()) == sum(counts.values())
