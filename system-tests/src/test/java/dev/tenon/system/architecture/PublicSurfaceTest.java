package dev.tenon.system.architecture;

import static com.tngtech.archunit.core.domain.JavaModifier.PROTECTED;
import static com.tngtech.archunit.core.domain.JavaModifier.PUBLIC;
import static com.tngtech.archunit.core.domain.JavaModifier.SYNTHETIC;
import static dev.tenon.system.architecture.Product.CLASSES;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.properties.HasModifiers;
import dev.tenon.testkit.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A released name stays for good, so none becomes public by accident. */
class PublicSurfaceTest {
    private static final String PINNED = "system-tests/src/test/resources/public-classes.txt";

    @Test
    void thePublicClassesAreThePinnedOnes() throws IOException {
        List<String> found = surface().map(JavaClass::getName).sorted().toList();
        Path copy = Files.write(Directories.target("architecture").resolve("public-classes.txt"), found);
        assertThat(found)
                .as("If the change is meant, copy %s over %s", copy, PINNED)
                .containsExactlyElementsOf(
                        Files.readAllLines(Directories.repository().resolve(PINNED)));
    }

    @Test
    void noPublicSignatureNamesAnInternalType() {
        Stream<String> leaks = surface()
                .flatMap(type -> type.getMembers().stream())
                .filter(PublicSurfaceTest::isVisible)
                .filter(member -> member.getAllInvolvedRawTypes().stream().anyMatch(PublicSurfaceTest::isInternal))
                .map(member -> member.getFullName());
        assertThat(leaks).isEmpty();
    }

    private static Stream<JavaClass> surface() {
        return CLASSES.stream().filter(type -> !isInternal(type) && isReachable(type));
    }

    private static boolean isReachable(JavaClass type) {
        return isVisible(type)
                && type.getEnclosingClass().map(PublicSurfaceTest::isReachable).orElse(true);
    }

    private static boolean isVisible(HasModifiers element) {
        return !element.getModifiers().contains(SYNTHETIC)
                && (element.getModifiers().contains(PUBLIC)
                        || element.getModifiers().contains(PROTECTED));
    }

    private static boolean isInternal(JavaClass type) {
        return type.getPackageName().matches("dev\\.tenon\\..*\\binternal\\b.*");
    }
}
