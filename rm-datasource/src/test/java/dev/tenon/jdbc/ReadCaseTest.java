package dev.tenon.jdbc;

import java.util.List;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** The read cases on one database. */
@ParameterizedClass(name = "{0}")
@MethodSource("oneTarget")
class ReadCaseTest extends ReadCaseSuite {
    static List<Target> oneTarget() {
        List<Target> targets = Target.onePerEngine();
        return targets.subList(targets.size() - 1, targets.size());
    }
}
