package dev.tenon.system.architecture;

import static dev.tenon.system.architecture.Product.CLASSES;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.testkit.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A released class or method stays for good, so none becomes public, changes or goes by accident. */
class PublicSurfaceTest {
    private static final String PINNED = "system-tests/src/test/resources/public-api.txt";

    @Test
    void thePublicClassesAndTheirMembersAreThePinnedOnes() throws IOException {
        List<String> found = ApiSignatures.of(CLASSES);
        Path copy = Files.write(Directories.target("architecture").resolve("public-api.txt"), found);
        List<String> pinned = Files.readAllLines(Directories.repository().resolve(PINNED));
        assertThat(onlyIn(pinned, found, "gone: ") + onlyIn(found, pinned, "new: "))
                .as("If the change is meant, copy %s over %s", copy, PINNED)
                .isEmpty();
    }

    @Test
    void noPublicSignatureNamesAnInternalType() {
        Stream<String> leaks = ApiSignatures.publicClasses(CLASSES)
                .flatMap(ApiSignatures::visibleMembers)
                .filter(member -> member.getAllInvolvedRawTypes().stream().anyMatch(ApiSignatures::isInternal))
                .map(member -> member.getFullName());
        assertThat(leaks).isEmpty();
    }

    private static String onlyIn(List<String> these, List<String> others, String label) {
        return these.stream()
                .filter(line -> !others.contains(line))
                .map(line -> "\n" + label + line)
                .collect(joining());
    }
}
