package dev.tenon.mq.rocketmq;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.common.ThreadFactoryImpl;

/** Threads that wait for the broker. They end when idle. Whoever submits the work bounds it. */
final class DaemonPool {
    static final int THREADS = 16;

    private DaemonPool() {}

    static ExecutorService named(String name) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                THREADS,
                THREADS,
                1,
                TimeUnit.MINUTES,
                new LinkedBlockingQueue<>(),
                new ThreadFactoryImpl(name + "-", true));
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }
}
