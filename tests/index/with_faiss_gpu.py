"""Our calls against Meta's real GPU build, on a machine with no card. `.ci/faiss-gpu` runs this file."""

from contextlib import closing

import faiss

from index.vectors.gpu import Gpu, cuda_index_maker


def test_the_gpu_build_with_no_device_stays_on_the_cpu():
    assert hasattr(faiss, "GpuIndexFlatIP")
    assert cuda_index_maker() is None


def test_every_call_is_accepted_until_faiss_looks_for_the_device(monkeypatch):
    assert isinstance(faiss.GpuIndexFlatConfig.useFloat16, property)
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 1)
    with closing(Gpu(cuda_index_maker())) as device:
        assert "Invalid GPU device 0" in device.notice
