// An XPTI dispatcher that is told of every call of the Unified Runtime and does nothing: zeleak's way in, and no more.
#include <cstdint>
#include <cstring>

// NOLINTBEGIN(readability-identifier-naming): XPTI's names
extern "C" std::uint8_t xptiRegisterStream(const char* name) { return std::strcmp(name, "ur.call") == 0 ? 1 : 0; }
extern "C" bool xptiCheckTraceEnabled(std::uint8_t stream) { return stream == 1; }
// NOLINTEND(readability-identifier-naming)

extern "C" std::uint64_t nothing() { return 0; }

// The runtime refuses a dispatcher that lacks one of these.
asm(".irp name, "
    "xptiAddMetadata, xptiCheckTracepointScopeNotification, xptiCreateTracepoint, xptiDeleteTracepoint, "
    "xptiEnableTracepointScopeNotification, xptiFinalize, xptiFindEvent, xptiForceSetTraceEnabled, "
    "xptiFrameworkFinalize, xptiFrameworkInitialize, xptiGetDefaultEventType, xptiGetDefaultStreamID, "
    "xptiGetDefaultTraceType, xptiGetStashedTuple, xptiGetTracepointScopeData, xptiGetUniqueId, xptiGetUniversalId, "
    "xptiInitialize, xptiLookupEvent, xptiLookupObject, xptiLookupPayload, xptiLookupString, xptiMakeEvent, "
    "xptiNotifySubscribers, xptiQueryMetadata, xptiQueryPayload, xptiQueryPayloadByUID, xptiRegisterCallback, "
    "xptiRegisterObject, xptiRegisterPayload, xptiRegisterString, xptiRegisterTracepointScope, "
    "xptiRegisterUserDefinedEventType, xptiRegisterUserDefinedTracePoint, xptiReleaseEvent, xptiSetDefaultEventType, "
    "xptiSetDefaultStreamID, xptiSetDefaultTraceType, xptiSetTracepointScopeData, xptiSetUniversalId, xptiStashTuple, "
    "xptiTraceEnabled, xptiTraceTryToEnable, xptiUnregisterCallback, xptiUnregisterStream, "
    "xptiUnsetTracepointScopeData, xptiUnstashTuple\n"
    ".globl \\name\n.set \\name, nothing\n.endr");
