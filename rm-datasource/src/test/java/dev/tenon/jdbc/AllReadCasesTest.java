package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** The read cases on every database, and every query against every write. */
@Tag("slow")
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class AllReadCasesTest extends ReadCaseSuite {
    @Test
    void noQueryCommitsWhoseResultAnUndecidedWriteHasChanged() throws Exception {
        List<Case> queries =
                new ArrayList<>(cases.stream().filter(Case::isPlainQuery).toList());
        long seed = Long.getLong("tenon.seed", 1);
        Random random = new Random(seed);
        for (int i = Integer.getInteger("tenon.joins", 60); i > 0; i--) {
            queries.add(new Case(RandomJoin.next(random), List.of(), List.of(), List.of()));
        }
        Map<Case, List<String>> truth = new HashMap<>();
        for (Case query : queries) {
            truth.put(query, outcome(query.sql(), query.parameters()));
        }
        List<String> changed = new ArrayList<>();
        List<String> missed = new ArrayList<>();
        for (Map.Entry<String, String> write : writes.entrySet()) {
            during(write.getValue(), () -> {
                for (Case query : queries) {
                    if (!outcome(query.sql(), query.parameters()).equals(truth.get(query))) {
                        changed.add(query.sql());
                        if (commits(() -> outcome(query.sql(), query.parameters()))) {
                            missed.add(write.getKey() + ": " + query.sql());
                        }
                    }
                }
            });
        }
        assertThat(changed).hasSizeGreaterThan(queries.size());
        assertThat(missed).as("with seed %d", seed).isEmpty();
    }
}
