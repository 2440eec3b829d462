"""Trains on random images, and saves the last three steps for oplens."""

from pathlib import Path

import tensorflow.compat.v1 as tf
from model import classify

tf.disable_eager_execution()
images = tf.random.uniform([32, 32, 32, 3])
labels = tf.random.uniform([32], maxval=10, dtype=tf.int32)
logits = classify(images)
loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
update = tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss)

traced = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in range(8):
        metadata = tf.RunMetadata()
        session.run(update, options=traced, run_metadata=metadata)
        if step >= 5:
            Path(f"step_{step}.pb").write_bytes(metadata.SerializeToString())
    tf.profiler.write_op_log(session.graph, ".", run_meta=metadata)
