/* Its object takes the place of one that a source turns out not to need. */
typedef int spvforge_blank;
