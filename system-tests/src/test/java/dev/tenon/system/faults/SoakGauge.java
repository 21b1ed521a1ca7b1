package dev.tenon.system.faults;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;

/** One quantity that a soak watches. The first third of the readings is warm-up; the other two are compared. */
final class SoakGauge {
    private static final double TOLERANCE = 1.1;

    private final String name;
    private final double noise;
    private final Callable<Double> instrument;
    private final List<Double> readings = new ArrayList<>();

    /** @param noise how far it may rise, beyond a tenth, and still count as level */
    SoakGauge(String name, double noise, Callable<Double> instrument) {
        this.name = name;
        this.noise = noise;
        this.instrument = instrument;
    }

    String name() {
        return name;
    }

    double read() throws Exception {
        double reading = instrument.call();
        readings.add(reading);
        return reading;
    }

    /** Logs and caches fill and empty, so peaks and troughs are each compared. Growth lifts both. */
    boolean isLevel() {
        return isNear(Collections.min(third(1)), Collections.min(third(2)))
                || isNear(Collections.max(third(1)), Collections.max(third(2)));
    }

    @Override
    public String toString() {
        return "%-28s %s  %s  %s".formatted(name, range(0), range(1), range(2));
    }

    private boolean isNear(double before, double after) {
        return after <= before * TOLERANCE + noise;
    }

    private String range(int third) {
        return "%6.1f to %6.1f".formatted(Collections.min(third(third)), Collections.max(third(third)));
    }

    private List<Double> third(int number) {
        return readings.subList(readings.size() * number / 3, readings.size() * (number + 1) / 3);
    }
}
