package dev.tenon.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/**
 * Who takes part in a workload, each as the way to start it. Each of Tenon's forms is compared with each peer; the
 * others are only reported.
 */
record Lineup(List<Callable<Contender>> tenon, List<Callable<Contender>> peers, List<Callable<Contender>> others) {
    static Lineup of(Callable<Contender> tenon, Callable<Contender> peer) {
        return new Lineup(List.of(tenon), List.of(peer), List.of());
    }

    Lineup withOthers(List<Callable<Contender>> newOthers) {
        return new Lineup(tenon, peers, newOthers);
    }

    /** Starts all side by side, and returns them in the order of the components. */
    List<Contender> start() throws InterruptedException, ExecutionException {
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            List<Contender> contenders = new ArrayList<>();
            for (Future<Contender> started : threads.invokeAll(
                    Stream.of(tenon, peers, others).flatMap(List::stream).toList())) {
                contenders.add(started.get());
            }
            return contenders;
        } finally {
            threads.shutdown();
        }
    }
}
