// The nnp language.
//
// compiler/syntax/tokens.cpp stands between the lexer and the parser. It drops the line ends that do not end
// a statement, and turns a word such as `hidden` or `at` into a NAME wherever it has no special meaning.
grammar Nnp;

script     : statements EOF ;
loneValue  : value EOF ;  // inside a string's braces, in a builtin's default, and after --set

statements : statement? ((NEWLINE | ';') statement?)* ;
block      : '{' statements '}' ;

statement
  : kind=('fn' | 'network' | 'schedule') NAME parameters? body          # Definition
  | 'let' pattern '=' value                                             # Let
  | 'param' NAME '=' value                                              # Param
  | 'use' STRING                                                        # Use
  | 'if' expr block ('else' 'if' expr block)* ('else' block)?           # If
  | 'for' pattern 'in' expr block                                       # For
  | 'while' expr block                                                  # While
  | action clause*                                                      # Clauses
  ;

action
  : 'return' value?                                                     # Return
  | word=('break' | 'continue')                                         # Leave
  | role=('input' | 'output' | 'visible' | 'hidden' | 'units') group (',' group)*
    ':' NAME ('(' value ')')? (offset=('bias' | 'threshold') expr)?     # Units
  | sense=('minimize' | 'maximize') value                               # Objective
  | 'require' (NAME ':')? expr                                          # Require
  | 'prefer' (NAME ':')? expr 'penalty' expr                            # Prefer
  | 'update' exprs 'by' NAME ('at' expr)? NAME?                         # Update
  | 'repeat' expr block                                                 # Repeat
  | 'until' NAME block                                                  # Until
  | 'record' (NAME '=' value)?                                          # Record
  | exprs ( assign=('=' | '+=' | '-=' | '*=' | '/=') value
          | arrow=('->' | '<->' | '-|') exprs ('=' value)?
          )?                                                            # Plain
  ;

clause     : 'for' pattern 'in' expr | 'if' expr ;
pattern    : NAME | '(' pattern (',' pattern)* ')' ;
group      : NAME ('[' exprs ']')? ;
parameters : '(' (parameter (',' parameter)* ','?)? ')' ;
parameter  : NAME ('=' (value | '...'))? ;
body       : '=' value | block ;
exprs      : expr (',' expr)* ;

value
  : expr                                                                # Simple
  | 'if' expr branch ('else' 'if' expr branch)* 'else' branch           # Choice
  | 'fn' parameters body                                                # Lambda
  ;
branch     : '{' NEWLINE* value NEWLINE* '}' ;

// From the tightest binding to the loosest.
expr
  : token=(NAME | NUMBER | STRING | ROW | '?' | 'true' | 'false')       # Atom
  | '(' value (',' value)* ')'                                          # Parentheses
  | '[' (value (clause+ | (',' value)* ','?))? ']'                      # Brackets
  | '{' (field (',' field)* ','?)? '}'                                  # Braces
  | expr '(' (argument (',' argument)* ','?)? ')'                       # Call
  | expr '[' subscript (',' subscript)* ']'                             # Index
  | expr '.' NAME                                                       # Member
  | <assoc=right> expr op='**' expr                                     # Binary
  | op=('-' | '+') expr                                                 # Unary
  | expr op=('*' | '/' | '//' | '%' | '@') expr                         # Binary
  | expr op=('+' | '-') expr                                            # Binary
  | expr op='..' expr                                                   # Binary
  | expr op=('==' | '!=' | '<' | '<=' | '>' | '>=' | 'in') expr         # Binary
  | op='not' expr                                                       # Unary
  | expr op='and' expr                                                  # Binary
  | expr op='or' expr                                                   # Binary
  ;

field      : key=(NAME | STRING) ':' value ;
argument   : (NAME '=')? value clause* ;
subscript  : expr slice? | slice ;
slice      : ':' upper=expr? (':' step=expr?)? ;

// Keywords, then words that only an argument or a field may be named, then words with a special place.
// tokens.cpp knows each kind by its first and last, so a new word goes between those.
LET : 'let' ;  FN : 'fn' ;  IF : 'if' ;  ELSE : 'else' ;  FOR : 'for' ;  IN : 'in' ;  WHILE : 'while' ;
BREAK : 'break' ;  CONTINUE : 'continue' ;  RETURN : 'return' ;  AND : 'and' ;  OR : 'or' ;  NOT : 'not' ;
TRUE : 'true' ;  FALSE : 'false' ;
MINIMIZE : 'minimize' ;  MAXIMIZE : 'maximize' ;  REQUIRE : 'require' ;  PREFER : 'prefer' ;  RECORD : 'record' ;
NETWORK : 'network' ;  SCHEDULE : 'schedule' ;  PARAM : 'param' ;  USE : 'use' ;  UNITS : 'units' ;
INPUT_ROLE : 'input' ;  OUTPUT_ROLE : 'output' ;  VISIBLE_ROLE : 'visible' ;  HIDDEN_ROLE : 'hidden' ;
UPDATE : 'update' ;  REPEAT : 'repeat' ;  UNTIL : 'until' ;
BIAS : 'bias' ;  THRESHOLD : 'threshold' ;  PENALTY : 'penalty' ;  BY : 'by' ;  AT : 'at' ;

OPEN_PARENTHESIS : '(' ;  OPEN_BRACKET : '[' ;  OPEN_BRACE : '{' ;
CLOSE_PARENTHESIS : ')' ;  CLOSE_BRACKET : ']' ;  CLOSE_BRACE : '}' ;
COMMA : ',' ;  COLON : ':' ;  SEMICOLON : ';' ;  DOT : '.' ;  ELLIPSIS : '...' ;  ASSIGN : '=' ;  UNKNOWN : '?' ;

NAME    : LETTER (LETTER | DIGIT)* ;
NUMBER  : (DIGITS ('.' DIGITS)? | '.' DIGITS) ([eE] [+\-]? DIGIT+)? ;
STRING  : '"' (ESCAPE | '{{' | HOLE | ~["\\{\n])* '"' ;
// A row of over 16 numbers is one token, which makes a pasted matrix ten times cheaper to parse.
ROW     : '[' CELLS CELLS CELLS CELLS CELL (',' CELL)* ']' ;
NEWLINE : '\n' ;
COMMENT : '#' ~'\n'* -> skip ;
BLANK   : [ \t\r\f]+ -> skip ;
STRAY   : . ;

fragment LETTER : [a-zA-Z_\u0080-\u{10FFFF}] ;
fragment DIGIT  : [0-9] ;
fragment DIGITS : DIGIT+ ('_' DIGIT+)* ;
fragment ESCAPE : '\\' ~'\n' ;
fragment HOLE   : '{' ('"' (ESCAPE | ~["\\\n])* '"' | ~["{}\n])* '}' ;
fragment CELL   : [ \t\r\n]* '-'? NUMBER [ \t\r\n]* ;
fragment CELLS  : CELL ',' CELL ',' CELL ',' CELL ',' ;
