"""A small convolutional classifier, in TensorFlow's graph mode."""

import tensorflow.compat.v1 as tf


def conv_block(x: tf.Tensor, channels: int, name: str) -> tf.Tensor:
    with tf.variable_scope(name):
        kernel = tf.get_variable("kernel", [3, 3, x.shape[-1], channels])
        x = tf.nn.conv2d(x, kernel, strides=1, padding="SAME")
        x = tf.nn.relu(x)
        return tf.nn.max_pool2d(x, ksize=2, strides=2, padding="VALID")


def dense(x: tf.Tensor, units: int, name: str) -> tf.Tensor:
    with tf.variable_scope(name):
        weights = tf.get_variable("weights", [x.shape[-1], units])
        bias = tf.get_variable("bias", [units])
        return tf.matmul(x, weights) + bias


def classify(images: tf.Tensor) -> tf.Tensor:
    x = conv_block(images, 16, "conv1")
    x = conv_block(x, 32, "conv2")
    x = tf.reshape(x, [-1, 8 * 8 * 32])
    x = tf.nn.relu(dense(x, 256, "hidden"))
    return dense(x, 10, "logits")
