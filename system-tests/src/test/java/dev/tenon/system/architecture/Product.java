package dev.tenon.system.architecture;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.tenon.testkit.Directories;
import java.nio.file.Path;
import java.util.List;

/** The compiled classes of the modules that are released. */
final class Product {
    private static final List<String> MODULES = List.of(
            "proto",
            "coordinator-server",
            "tm-client",
            "jdbc-common",
            "rm-datasource",
            "rm-mq",
            "rm-tcc",
            "spring-boot-starter");

    static final JavaClasses CLASSES = new ClassFileImporter()
            .importPaths(MODULES.stream().map(Product::classesOf).toList());

    private Product() {}

    static Path sourceOf(JavaClass topLevel) {
        Path classFile = Path.of(topLevel.getSource().orElseThrow().getUri());
        Path module = Directories.repository().relativize(classFile).getName(0);
        return Directories.repository()
                .resolve(module)
                .resolve("src/main/java/" + topLevel.getName().replace('.', '/') + ".java");
    }

    private static Path classesOf(String module) {
        return Directories.repository().resolve(Path.of(module, "target", "classes"));
    }
}
