package dev.tenon.system.faults;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;

/** Deals all of its faults, in an order that the seed decides, before it repeats one. */
final class FaultRotation {
    private final List<Supplier<Fault>> all;
    private final List<Supplier<Fault>> left = new ArrayList<>();
    private final Random random;

    FaultRotation(List<Supplier<Fault>> all, Random random) {
        this.all = all;
        this.random = random;
    }

    Fault draw() {
        if (left.isEmpty()) {
            left.addAll(all);
            Collections.shuffle(left, random);
        }
        return left.remove(0).get();
    }
}
