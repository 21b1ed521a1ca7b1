package dev.tenon.system.architecture;

import static com.tngtech.archunit.core.domain.JavaModifier.ABSTRACT;
import static com.tngtech.archunit.core.domain.JavaModifier.FINAL;
import static com.tngtech.archunit.core.domain.JavaModifier.PROTECTED;
import static com.tngtech.archunit.core.domain.JavaModifier.PUBLIC;
import static com.tngtech.archunit.core.domain.JavaModifier.STATIC;
import static com.tngtech.archunit.core.domain.JavaModifier.SYNTHETIC;
import static java.util.stream.Collectors.joining;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaCodeUnit;
import com.tngtech.archunit.core.domain.JavaEnumConstant;
import com.tngtech.archunit.core.domain.JavaField;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.JavaMethod;
import com.tngtech.archunit.core.domain.JavaType;
import com.tngtech.archunit.core.domain.JavaTypeVariable;
import com.tngtech.archunit.core.domain.properties.HasModifiers;
import com.tngtech.archunit.core.domain.properties.HasName;
import com.tngtech.archunit.core.domain.properties.HasTypeParameters;
import java.lang.reflect.Array;
import java.lang.reflect.Executable;
import java.lang.reflect.Type;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Writes down what users can compile against: one line for each class and each of its members, in a stable order. */
final class ApiSignatures {
    private ApiSignatures() {}

    static List<String> of(JavaClasses classes) {
        return publicClasses(classes)
                .sorted(Comparator.comparing(JavaClass::getName))
                .flatMap(type -> Stream.concat(Stream.of(declaration(type)), memberLines(type))
                        .map(line -> type.getName() + ": " + line.replaceAll("java\\.lang\\.(?=[A-Z])", "")))
                .toList();
    }

    static Stream<JavaClass> publicClasses(JavaClasses classes) {
        return classes.stream().filter(type -> !isHidden(type));
    }

    /** Includes the public ones that it inherits from a class that users cannot name. */
    static Stream<JavaMember> visibleMembers(JavaClass type) {
        Stream<JavaMember> inherited = directSupertypes(type)
                .map(JavaType::toErasure)
                .filter(ApiSignatures::isHidden)
                .flatMap(ApiSignatures::visibleMembers)
                .filter(member -> member.getModifiers().contains(PUBLIC))
                .filter(member -> !(member instanceof JavaCodeUnit unit) || isInheritedBy(type, unit));
        return Stream.concat(type.getMembers().stream().filter(ApiSignatures::isVisible), inherited);
    }

    static boolean isInternal(JavaClass type) {
        return type.getPackageName().matches("dev\\.tenon\\..*\\binternal\\b.*");
    }

    private static boolean isInheritedBy(JavaClass type, JavaCodeUnit unit) {
        return unit.isMethod()
                && type.getMethods().stream()
                        .filter(ApiSignatures::isVisible)
                        .noneMatch(own -> own.getName().equals(unit.getName())
                                && own.getRawParameterTypes().equals(unit.getRawParameterTypes()));
    }

    private static boolean isHidden(JavaClass type) {
        return type.getName().startsWith("dev.tenon.")
                && (isInternal(type)
                        || !isVisible(type)
                        || type.getEnclosingClass()
                                .filter(ApiSignatures::isHidden)
                                .isPresent());
    }

    private static boolean isVisible(HasModifiers element) {
        return !element.getModifiers().contains(SYNTHETIC)
                && (element.getModifiers().contains(PUBLIC)
                        || element.getModifiers().contains(PROTECTED));
    }

    private static String declaration(JavaClass type) {
        String kind = type.isAnnotation()
                ? "@interface"
                : type.isInterface() ? "interface" : type.isEnum() ? "enum" : type.isRecord() ? "record" : "class";
        Stream<String> metaAnnotations = type.getAnnotations().stream()
                .filter(annotation -> annotation.getRawType().getPackageName().equals("java.lang.annotation"))
                .map(annotation -> "@" + annotation.getRawType().getSimpleName()
                        + list("(", annotation.getProperties().values().stream().map(ApiSignatures::value), ")"));
        Stream<String> supertypes =
                visibleSupertypes(type).map(JavaType::getName).filter(name -> !name.equals(Object.class.getName()));
        return list("", metaAnnotations.sorted(), " ")
                + modifiers(type)
                + kind
                + list(" <", typeParameters(type), ">")
                + list(" extends ", supertypes.distinct().sorted(), "");
    }

    private static Stream<JavaType> visibleSupertypes(JavaClass type) {
        return directSupertypes(type)
                .flatMap(parent ->
                        isHidden(parent.toErasure()) ? visibleSupertypes(parent.toErasure()) : Stream.of(parent));
    }

    private static Stream<JavaType> directSupertypes(JavaClass type) {
        return Stream.concat(type.getSuperclass().stream(), type.getInterfaces().stream());
    }

    private static Stream<String> memberLines(JavaClass type) {
        return visibleMembers(type)
                .map(member -> Map.entry(
                        member.getName(),
                        modifiers(member)
                                + (member instanceof JavaField field
                                        ? field(field)
                                        : signature((JavaCodeUnit) member))))
                .distinct()
                .sorted(Map.Entry.<String, String>comparingByKey().thenComparing(Map.Entry.comparingByValue()))
                .map(Map.Entry::getValue);
    }

    /** The compiler copies a constant into its users, so its value is part of the API. */
    private static String field(JavaField field) {
        String line = name(field.getType()) + " " + field.getName();
        boolean constant = field.getModifiers().containsAll(List.of(PUBLIC, STATIC, FINAL))
                && (field.getRawType().isPrimitive() || field.getRawType().isEquivalentTo(String.class));
        try {
            return constant ? line + " = " + value(field.reflect().get(null)) : line;
        } catch (IllegalAccessException e) {
            throw new AssertionError(e);
        }
    }

    private static String signature(JavaCodeUnit unit) {
        String parameters =
                unit.getParameterTypes().stream().map(ApiSignatures::name).collect(joining(", "));
        // Only reflection tells a variable number of arguments from an array.
        if (parameters.endsWith("[]") && ((Executable) unit.reflect()).isVarArgs()) {
            parameters = parameters.replaceFirst("\\[]$", "...");
        }
        return list("<", typeParameters(unit), "> ")
                + (unit.isConstructor() ? "new" : name(unit.getReturnType()) + " " + unit.getName())
                + "(" + parameters + ")"
                + list(" throws ", exceptions(unit).sorted(), "")
                + (unit instanceof JavaMethod method
                        ? method.getDefaultValue()
                                .map(given -> " default " + value(given))
                                .orElse("")
                        : "");
    }

    /** ArchUnit erases {@code throws E}. Reflection needs the class's libraries, so only generic code gets it. */
    private static Stream<String> exceptions(JavaCodeUnit unit) {
        boolean generic = !unit.getTypeParameters().isEmpty()
                || !unit.getOwner().getTypeParameters().isEmpty();
        return generic && !unit.getExceptionTypes().isEmpty()
                ? Stream.of(((Executable) unit.reflect()).getGenericExceptionTypes())
                        .map(Type::getTypeName)
                : unit.getExceptionTypes().stream().map(HasName::getName);
    }

    private static String name(JavaType type) {
        return type instanceof JavaClass raw && raw.isArray() ? name(raw.getComponentType()) + "[]" : type.getName();
    }

    private static Stream<String> typeParameters(HasTypeParameters<?> owner) {
        return owner.getTypeParameters().stream().map(ApiSignatures::typeParameter);
    }

    private static String typeParameter(JavaTypeVariable<?> variable) {
        return variable.getName()
                + list(
                        " extends ",
                        variable.getBounds().stream()
                                .map(HasName::getName)
                                .filter(name -> !name.equals(Object.class.getName())),
                        "");
    }

    private static String modifiers(HasModifiers element) {
        return Stream.of(PUBLIC, PROTECTED, ABSTRACT, STATIC, FINAL)
                .filter(element.getModifiers()::contains)
                .map(modifier -> modifier.name().toLowerCase(Locale.ROOT) + " ")
                .collect(joining());
    }

    private static String value(Object value) {
        if (value.getClass().isArray()) {
            return IntStream.range(0, Array.getLength(value))
                    .mapToObj(i -> value(Array.get(value, i)))
                    .collect(joining(", ", "{", "}"));
        } else if (value instanceof JavaEnumConstant constant) {
            return constant.name();
        } else if (value instanceof JavaClass type) {
            return type.getName() + ".class";
        }
        return value instanceof String ? "\"" + value + "\"" : value.toString();
    }

    /** Empty, with no prefix or suffix, if there are no items. */
    private static String list(String prefix, Stream<String> items, String suffix) {
        String joined = items.collect(joining(", "));
        return joined.isEmpty() ? "" : prefix + joined + suffix;
    }
}
